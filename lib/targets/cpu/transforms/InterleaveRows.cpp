// A matmul tile reads one element from each of its LHS rows per K step. Interleaving each tile's
// rows in memory makes that one sequential stream, which is worth 5% to 15% of the matmul.

#include "dialects/aten/Expr.h"
#include "dialects/kernel/analysis/Nesting.h"
#include "dialects/kernel/analysis/Rewriting.h"
#include "lib/codegen/Code.h"
#include "lib/targets/cpu/Passes.h"
#include "lib/targets/cpu/transforms/MatmulShape.h"

namespace atenc::cpu {
#define GEN_PASS_DEF_INTERLEAVEROWS
#include "lib/targets/cpu/Passes.h.inc"
} // namespace atenc::cpu

using namespace mlir;
using atenc::codegen::Code;
using atenc::kernel::CallOp;
using atenc::kernel::Loops;

namespace atenc::cpu {
namespace {

/// With this many columns, copying the LHS costs only a few percent of the matmul.
constexpr int64_t minColumnsForCopy = 256;
/// With fewer row tiles per block, the RHS panels would be re-read too often.
constexpr int64_t minNestedTiles = 8;

SymInt interleavedSize(const SymInt &rows, const SymInt &depth, int64_t tileRows) {
  return ceilDiv(rows, tileRows) * tileRows * depth;
}

class Interleaver {
public:
  explicit Interleaver(const Processor &processor) : processor_(processor) {}

  void visit(CallOp matmul) {
    MatmulShape shape(matmul, processor_);
    const SymInt &index = shape.byRows.position;
    Value source = kernel::inputBehind(shape.byRows.buffer);
    // The copy also widens 16-bit elements, which each panel would otherwise do again, one by one.
    bool widens = shape.byRows.element() != shape.contract.getType();
    if (shape.run || !source || !isa<FloatType>(shape.byRows.element()) ||
        kernel::typicalValue(shape.row.extent) < (widens ? 2 : 2 * shape.tileRows) ||
        kernel::typicalValue(shape.depth.extent) < 32 || kernel::usesAnyOf(index, shape.batch) ||
        index.strideOf(shape.depth.name) != SymInt(1))
      return;
    if (shape.isPaired || (shape.hasPairedRows && shape.weightOf(shape.byPanels)))
      return;
    Value interleaved = adaptProducer(source, shape);
    bool nests = interleaved && gainsByNesting(source.getDefiningOp<CallOp>(), matmul, shape);
    if (!interleaved)
      interleaved = copyOf(source, shape, matmul);
    if (!interleaved)
      return;

    SymInt row = shape.row.index();
    int64_t rows = shape.tileRows;
    shape.replaceOperand(shape.byRows, interleaved,
                         (floorDiv(row, rows) * shape.depth.extent + shape.depth.index()) * rows +
                             mod(row, rows));
    kernel::decide(shape.contract, InterleavedAttr::get(matmul.getContext(), shape.row.name));
    if (nests)
      kernel::nest(source.getDefiningOp<CallOp>(), matmul);
  }

private:
  /// Whether to nest `producer` in the matmul: the whole LHS exceeds L2, but a row block fits and
  /// is read by a single task.
  bool gainsByNesting(CallOp producer, CallOp matmul, const MatmulShape &shape) const {
    int64_t rowBytes = kernel::typicalValue(shape.depth.extent) *
                       Code::bytesOf(shape.contract->getResult(0).getType());
    return shape.batch.empty() && shape.depth.extent.isConstant() &&
           le(shape.column.extent, maxGroupPanels * shape.panelColumns).isTrue() &&
           minNestedTiles * shape.tileRows * rowBytes <= processor_.l2Bytes / 2 &&
           kernel::typicalValue(shape.row.extent) > processor_.l2Bytes / rowBytes &&
           kernel::mayNest(producer, matmul);
  }

  /// If `source` comes from a kernel that feeds only this matmul, such as a convolution's im2col,
  /// makes that kernel write it interleaved. The kernel's outer loops must enumerate the rows.
  static Value adaptProducer(Value source, MatmulShape &shape) {
    auto producer = source.getDefiningOp<CallOp>();
    if (!producer || !source.hasOneUse() || !shape.byRows.buffer.hasOneUse() ||
        shape.byRows.buffer == shape.byPanels.buffer ||
        shape.byRows.position != kernel::positionIn({shape.row, shape.depth}))
      return nullptr;
    kernel::StoreOp store = kernel::rowMajorStoreOf(producer);
    if (!store || store.getValue().getType() != shape.contract.getType())
      return nullptr;
    Loops domain = producer.getDomain();
    for (auto split = domain.begin(); split != domain.end(); ++split) {
      if (kernel::volumeOf({domain.begin(), split}) == shape.row.extent &&
          kernel::volumeOf({split, domain.end()}) == shape.depth.extent) {
        markInterleaved(producer, split - domain.begin(), shape);
        return source;
      }
    }
    return nullptr;
  }

  /// An interleaved copy of `source`, shared by matmuls with the same LHS, such as Q, K and V.
  Value copyOf(Value source, MatmulShape &shape, CallOp matmul) {
    Loops domain{{"i0", shape.row.extent}, {"i1", shape.depth.extent}};
    SymInt index = shape.byRows.position.substitute([&](const Atom &atom) -> std::optional<SymInt> {
      if (atom.kind != Atom::Kind::Index)
        return std::nullopt;
      return domain[atom.name == shape.depth.name ? 1 : 0].index();
    });
    MLIRContext *context = matmul.getContext();
    Value &copy =
        copies_[{source, matmul->getBlock(),
                 aten::encode(context, Shape{index, domain[0].extent, domain[1].extent})}];
    if (copy || kernel::typicalValue(shape.column.extent) < minColumnsForCopy)
      return copy;

    ImplicitLocOpBuilder builder(matmul.getLoc(), matmul);
    auto call = CallOp::create(builder, source.getType(), ValueRange(source), nullptr, domain,
                               /*ordered=*/false, nullptr, nullptr);
    Type from = shape.byRows.buffer.getType(), element = shape.contract.getType();
    Block *body = builder.createBlock(&call.getRegion(), {},
                                      {from, kernel::BufferType::get(context, element, 0)},
                                      {matmul.getLoc(), matmul.getLoc()});
    Value value = kernel::buildElement(builder, body->getArgument(0), index);
    if (value.getType() != element)
      value = arith::ExtFOp::create(builder, element, value);
    Value position = kernel::IndexOp::create(builder, kernel::positionIn(domain),
                                             builder.getArrayAttr({}), ValueRange());
    kernel::StoreOp::create(builder, value, body->getArgument(1), position, nullptr);
    markInterleaved(call, 1, shape);
    return copy = call.getResult();
  }

  static void markInterleaved(CallOp call, int64_t rowLoops, MatmulShape &shape) {
    SymInt size = interleavedSize(shape.row.extent, shape.depth.extent, shape.tileRows);
    Type element = shape.contract.getType();
    aten::Meta meta{{size}, element.isF64() ? DType::F64 : DType::F32, aten::hostDevice.str()};
    call.getResult().setType(meta.type(call.getContext()));
    call.getOutputBuffer().setType(kernel::BufferType::get(call.getContext(), element, size));
    kernel::decide(call, RowTilesAttr::get(call.getContext(), rowLoops, shape.tileRows));
  }

  const Processor &processor_;
  DenseMap<std::tuple<Value, Block *, Attribute>, Value> copies_;
};

struct InterleaveRowsPass : aten::ThrowingPass<impl::InterleaveRowsBase<InterleaveRowsPass>> {
  using ThrowingPass::ThrowingPass;

  void runOrThrow() override {
    Processor processor = Processor::named(cpu);
    Interleaver interleaver(processor);
    for (kernel::CallOp call : kernel::kernelsOn(getOperation(), aten::hostDevice))
      if (kernel::hasContraction(call))
        interleaver.visit(call);
  }
};

} // namespace
} // namespace atenc::cpu
