// Divides a kernel without a contraction into tasks.

#include "dialects/cpu/Cpu.h"
#include "lib/targets/cpu/emit/BodyEmitter.h"
#include "lib/targets/cpu/emit/SplitSweeps.h"
#include "lib/targets/cpu/emit/TileCopy.h"
#include "lib/targets/cpu/transforms/Cycles.h"

using namespace mlir;
using atenc::kernel::Loop;
using atenc::kernel::Loops;

namespace atenc::cpu {
namespace {

/// The tile size for transposes. Tiles are tall because the source is contiguous along the row
/// index, and the hardware prefetches only long reads. A tile row fills whole result cache lines.
constexpr int64_t tileRows = 256;
constexpr int64_t tileColumns = 128;

class LoopEmitter {
public:
  explicit LoopEmitter(KernelModule &kernel)
      : kernel_(kernel), call_(kernel.call()), body_(*call_.getBody()), domain_(call_.getDomain()),
        dependence_(call_), lanes_(kernel.processor().lanes()),
        cycles_(ceilDiv(kernel::volumeOf(domain_) * cyclesOf(body_), lanes_)) {}

  void emit() {
    auto vectorize = kernel::decisionOn<VectorizeAttr>(call_);
    if (!vectorize || vectorize.getValue() == Vectorize::Sweeps || domain_.empty())
      return shouldSplitSweeps(call_) ? emitSplitSweeps(kernel_, dependence_) : emitPoints();
    for (size_t row = domain_.size() - 1; row-- > 0;)
      if (SmallVector<kernel::LoadOp> loads = loadsToTranspose(domain_[row]); !loads.empty())
        return emitTiles(row, loads);
    emitRuns();
  }

private:
  /// One task per point of the domain, with vectorised sweeps.
  void emitPoints() {
    kernel_.addPhase(extentsOf(domain_), cycles_, [&](TaskFrame &frame, ArrayRef<Value> point) {
      frame.walksInOrder = true;
      BodyEmitter(frame, dependence_, domain_, point).emitEffects(body_);
    });
  }

  /// One task per chunk of the innermost loop, which is vectorised.
  void emitRuns() {
    Loops outer(domain_.begin(), domain_.end() - 1);
    const Loop &last = domain_.back();
    bool hasSweeps = !body_.getOps<kernel::SweepOp>().empty();
    bool isJammed = llvm::hasNItemsOrMore(body_.getOps<kernel::StoreOp>(), 2);
    int64_t widest = isJammed ? lanes_ : lanes_ * dependence_.vectorsPerStep(body_, last.name);
    int64_t run = hasSweeps ? 4 * lanes_ : 4096;
    Shape grid = extentsOf(outer);
    grid.push_back(ceilDiv(last.extent, run));

    kernel_.addPhase(grid, cycles_, [&](TaskFrame &frame, ArrayRef<Value> point) {
      frame.walksInOrder = !hasSweeps;
      frame.alignsVectors = true;
      BodyEmitter emitter(frame, dependence_, outer, point.drop_back());
      auto [begin, end] = partOf(frame, last, point.back(), run);
      emitter.emitRow(body_, last, begin, end, widest);
    });
  }

  /// The loads that are strided along the innermost loop, but contiguous along `row`.
  SmallVector<kernel::LoadOp> loadsToTranspose(const Loop &row) {
    const Loop &column = domain_.back();
    SmallVector<kernel::LoadOp> loads;
    if (std::min(kernel::typicalValue(row.extent), kernel::typicalValue(column.extent)) < 8)
      return loads;
    for (auto load : body_.getOps<kernel::LoadOp>()) {
      auto index = load.getIndex().getDefiningOp<kernel::IndexOp>();
      if (!index || load.getPredicate() || !index.getValues().empty() ||
          load.getBuffer() == call_.getOutputBuffer())
        continue;
      SymInt position = index.getExpression(),
             across = position - position.substitute(column.name, 0);
      // The lanes of a vector that are this close come from shuffles.
      constexpr int64_t lane = 7, near = 4 * lane;
      std::optional<int64_t> reach = across.substitute(column.name, lane).constant();
      if (position.strideOf(row.name) == SymInt(1) && (!reach || std::abs(*reach) > near) &&
          kernel::loopsUsedBy({across}, domain_).size() == 1)
        loads.push_back(load);
    }
    return loads;
  }

  /// One task per 2-d tile of the loop at `rowPosition` and the innermost loop. Each task first
  /// transposes the data of `loads` into scratch memory.
  void emitTiles(size_t rowPosition, ArrayRef<kernel::LoadOp> loads) {
    constexpr int64_t tileBytes = tileRows * tileColumns * 8;
    const Loop &row = domain_[rowPosition];
    const Loop &column = domain_.back();
    Loops outer(domain_.begin(), domain_.end() - 1);
    outer.erase(outer.begin() + static_cast<std::ptrdiff_t>(rowPosition));
    Shape grid = extentsOf(outer);
    grid.insert(grid.end(), {ceilDiv(row.extent, tileRows), ceilDiv(column.extent, tileColumns)});
    kernel_.launch().threadBytes = std::ssize(loads) * tileBytes;

    kernel_.addPhase(grid, cycles_, [&](TaskFrame &frame, ArrayRef<Value> point) {
      Code &code = frame.code;
      BodyEmitter emitter(frame, dependence_, outer, point.drop_back(2));
      auto [firstRow, endRow] = partOf(frame, row, point[point.size() - 2], tileRows);
      auto [firstColumn, endColumn] = partOf(frame, column, point.back(), tileColumns);
      BodyEmitter top = emitter.inside(row, firstRow);
      Values tiles;
      for (kernel::LoadOp load : loads) {
        SymInt position = load.getIndex().getDefiningOp<kernel::IndexOp>().getExpression();
        auto offsetOf = [&](Value offset) {
          return code.evaluate(position,
                               top.inside(column, code.add(firstColumn, offset)).bindings());
        };
        tiles.push_back(code.address(frame.threadScratch, code.getI8Type(),
                                     code.i64(std::ssize(tiles) * tileBytes)));
        emitTileCopy(frame,
                     {.pointer = frame.pointerTo(load.getBuffer()),
                      .element = load.getType(),
                      .rowStride = 1,
                      .rows = code.sub(endRow, firstRow),
                      .columns = code.sub(endColumn, firstColumn),
                      .columnStart = offsetOf},
                     tiles.back(), tileColumns);
      }
      code.loop(firstRow, endRow, 1, [&](Value rowIndex) {
        Value start = code.sub(code.mul(code.sub(rowIndex, firstRow), tileColumns), firstColumn);
        SmallVector<StagedRow> staged;
        for (auto [load, tile] : llvm::zip(loads, tiles))
          staged.push_back(
              {load->getResult(0), code.address(tile, load->getResult(0).getType(), start)});
        emitter.inside(row, rowIndex)
            .emitRow(body_, column, firstColumn, endColumn, 2 * lanes_, staged);
      });
    });
  }

  KernelModule &kernel_;
  kernel::CallOp call_;
  Block &body_;
  Loops domain_;
  Dependence dependence_;
  int64_t lanes_;
  SymInt cycles_;
};

} // namespace

void emitLoops(KernelModule &kernel) { LoopEmitter(kernel).emit(); }

} // namespace atenc::cpu
