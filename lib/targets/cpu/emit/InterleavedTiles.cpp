#include "lib/targets/cpu/emit/InterleavedTiles.h"

#include "lib/targets/cpu/emit/BodyEmitter.h"
#include "lib/targets/cpu/emit/TileCopy.h"
#include "lib/targets/cpu/transforms/Cycles.h"
#include "lib/targets/cpu/transforms/MatmulShape.h"

using namespace mlir;
using atenc::kernel::Loop;

namespace atenc::cpu {

/// Emits one row of the result: all of `loops`, the last in vectors.
static void emitOneRow(TaskFrame &frame, const Dependence &dependence, BodyEmitter emitter,
                       ArrayRef<Loop> loops) {
  Code &code = frame.code;
  Block &body = *frame.call.getBody();
  const Loop &loop = loops.front();
  Value end = code.evaluate(loop.extent, frame.sizes);
  if (loops.size() == 1)
    return emitter.emitRow(body, loop, code.i64(0), end,
                           frame.lanes() * dependence.vectorsPerStep(body, loop.name));
  code.loop(code.i64(0), end, 1, [&](Value index) {
    emitOneRow(frame, dependence, emitter.inside(loop, index), loops.drop_front());
  });
}

InterleavedTiles::InterleavedTiles(kernel::CallOp call)
    : call_(call), tileRows_(kernel::decisionOn<RowTilesAttr>(call).getRows()),
      element_(cast<kernel::BufferType>(call.getOutputBuffer().getType()).getElementType()) {
  kernel::Loops domain = call.getDomain();
  auto split = domain.begin() + kernel::decisionOn<RowTilesAttr>(call).getLoops();
  rowLoops_.assign(domain.begin(), split);
  depthLoops_.assign(split, domain.end());
  rows_ = kernel::volumeOf(rowLoops_);
  depth_ = kernel::volumeOf(depthLoops_);
}

SymInt InterleavedTiles::cycles(const Processor &processor) const {
  return ceilDiv(rows_ * depth_ * (cyclesOf(call_->getRegion(0).front()) + 2), processor.lanes());
}

void InterleavedTiles::emit(TaskFrame &frame, Value firstRow, Value staging,
                            Value destination) const {
  Code &code = frame.code;
  Dependence dependence(call_);
  Value length = code.evaluate(depth_, frame.sizes), last = code.evaluate(rows_ - 1, frame.sizes);
  Values extents = llvm::map_to_vector(
      rowLoops_, [&](const Loop &loop) { return code.evaluate(loop.extent, frame.sizes); });
  code.loop(code.i64(0), code.i64(tileRows_), 1, [&](Value place) {
    // Pad the last tile by repeating the last row.
    Value row = code.min(code.add(firstRow, place), last);
    TaskFrame staged = frame;
    staged.buffers.back() = code.address(staging, element_, code.mul(code.sub(place, row), length));
    emitOneRow(staged, dependence,
               BodyEmitter(staged, dependence, rowLoops_, code.digitsOf(row, extents)),
               depthLoops_);
  });
  emitInterleaving(frame, staging, element_, tileRows_, depth_, destination);
}

void InterleavedTiles::addPhase(KernelModule &kernel) const {
  kernel.launch().threadBytes = bytesInTile();
  kernel.addPhase({ceilDiv(rows_, tileRows_) * gt(depth_, 0)}, cycles(kernel.processor()),
                  [&](TaskFrame &frame, ArrayRef<Value> tile) {
                    Code &code = frame.code;
                    Value offset = code.mul(tile[0], code.evaluate(bytesInTile(), frame.sizes));
                    emit(frame, code.mul(tile[0], tileRows_), frame.threadScratch,
                         code.address(frame.buffers.back(), code.getI8Type(), offset));
                  });
}

} // namespace atenc::cpu
