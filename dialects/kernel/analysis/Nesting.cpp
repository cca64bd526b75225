#include "dialects/kernel/analysis/Nesting.h"

#include "dialects/kernel/analysis/Contraction.h"
#include "dialects/kernel/analysis/Rewriting.h"

#include "mlir/IR/IRMapping.h"

using namespace mlir;

namespace atenc::kernel {

StoreOp rowMajorStoreOf(CallOp call) {
  if (call.getInto() || call.getOrdered() || !call.getOps<SweepOp>().empty() ||
      hasContraction(call) || !call.getOutputBuffer().hasOneUse())
    return nullptr;
  auto store = cast<StoreOp>(*call.getOutputBuffer().user_begin());
  auto position = store.getIndex().getDefiningOp<IndexOp>();
  return position && position.getExpression() == positionIn(call.getDomain()) ? store : nullptr;
}

bool mayNest(CallOp producer, CallOp consumer) {
  return producer->hasOneUse() && producer->getBlock() == consumer->getBlock() &&
         checksOf(producer).empty() && llvm::none_of(producer.getInputs(), isWritten) &&
         !consumer.getInto();
}

void nest(CallOp producer, CallOp consumer) {
  Block *body = consumer.getBody();
  body->getArgument(producer->use_begin()->getOperandNumber()).replaceAllUsesWith(producer);
  dropUnusedInputs(consumer);
  for (OpOperand &input : producer.getInputsMutable()) {
    Type type = producer.getBody()->getArgument(input.getOperandNumber()).getType();
    Value buffer = body->insertArgument(consumer.getInputs().size(), type, producer.getLoc());
    consumer.getInputsMutable().append(input.get());
    input.set(buffer);
  }
  producer.getResult().setType(producer.getOutputBuffer().getType());
  producer->moveBefore(&body->front());
}

Value buildElement(ImplicitLocOpBuilder &builder, Value buffer, const SymInt &position) {
  auto producer = buffer.getDefiningOp<CallOp>();
  if (!producer) {
    Value index = IndexOp::create(builder, position, builder.getStrArrayAttr({}), ValueRange());
    return LoadOp::create(builder, buffer, index, Value());
  }
  Point point = pointIn(producer.getDomain(), position);
  IRMapping copies;
  copies.map(producer.getBody()->getArguments().drop_back(), producer.getInputs());
  for (Operation &op : *producer.getBody())
    if (!isa<StoreOp>(op))
      moveTo(builder.clone(op, copies), point);
  return copies.lookup(rowMajorStoreOf(producer).getValue());
}

} // namespace atenc::kernel
