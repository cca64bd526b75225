// A task computes a block of rows of one panel, tile by tile, and then runs the epilogue on it.
// The depth is never cut: operands that leave the first cache stream from the second fast enough,
// and each result is then finished in one go.

#include "lib/targets/cpu/BodyEmitter.h"
#include "lib/targets/cpu/MatmulShape.h"
#include "lib/targets/cpu/Schedule.h"
#include "lib/targets/cpu/TileCopy.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace atenc::cpu {
namespace {

constexpr int64_t cacheLine = 64;
constexpr int64_t unrolling = 4;
/// Enough rows to pay for packing a panel, and few enough that they stay in a cache for the next.
constexpr int64_t maxBlockRows = 240;

Type elementOf(const MatmulShape::Operand &operand) {
  return cast<kernel::BufferType>(operand.buffer.getType()).getElementType();
}

SymInt strideOf(const MatmulShape::Operand &operand, const kernel::Loop &loop) {
  return operand.index.strideOf(loop.name).value_or(0);
}

/// Equal blocks of whole tiles.
int64_t blockRowsOf(const MatmulShape &shape) {
  int64_t rows = std::max<int64_t>(shape.row.extent.constant().value_or(maxBlockRows), 1);
  int64_t blocks = llvm::divideCeilSigned(rows, maxBlockRows);
  return llvm::divideCeilSigned(rows, blocks * shape.tileRows) * shape.tileRows;
}

class MatmulTask {
public:
  MatmulTask(Frame &frame, MatmulShape &shape, const Dependence &dependence, ArrayRef<Value> point)
      : frame_(frame), code_(frame.code), shape_(shape), type_(shape.contract.getType()),
        emitter_(frame, dependence, shape.batch, point.drop_back(2)),
        depth_(code_.evaluate(shape.depth.extent, frame.sizes)) {
    std::tie(firstRow_, endRow_) =
        partOf(frame, shape.row, point[point.size() - 2], blockRowsOf(shape));
    std::tie(firstColumn_, endColumn_) =
        partOf(frame, shape.column, point.back(), shape.panelColumns);
  }

  /// The thread's scratch holds the block's sums, and after them the panel if it must be packed.
  static int64_t sumsBytes(MatmulShape &shape) {
    return static_cast<int64_t>(llvm::alignTo(blockRowsOf(shape) * shape.panelColumns *
                                                  Code::bytesOf(shape.contract.getType()),
                                              cacheLine));
  }

  void emit() {
    panel_ = shape_.isPacked ? startOf(shape_.byPanels, firstRow_) : emitPacking();
    int64_t tileRows = shape_.tileRows;
    Value endOfTiles =
        code_.add(firstRow_, code_.roundDown(code_.sub(endRow_, firstRow_), tileRows));
    if (!lt(shape_.row.extent, tileRows).isTrue())
      code_.loop(firstRow_, endOfTiles, tileRows,
                 [&](Value row) { emitTile(row, tileRows, false); });
    // Where the number of rows left over is unknown, the last one is repeated to fill a tile.
    if (SymInt left = mod(shape_.row.extent, tileRows); left != 0)
      code_.when(code_.test(Code::Test::slt, endOfTiles, endRow_), [&] {
        emitTile(endOfTiles, left.constant().value_or(tileRows - 1), !left.isConstant());
      });

    code_.loop(firstRow_, endRow_, 1, [&](Value row) {
      StagedRow sums{shape_.contract, sumsAt(row, code_.sub(code_.i64(0), firstColumn_))};
      emitter_.inside(shape_.row, row)
          .emitRow(*frame_.call.getBody(), shape_.column, firstColumn_, endColumn_,
                   shape_.panelColumns, sums);
    });
  }

private:
  /// The operand's element for `row`, the panel's first column and depth 0.
  Value startOf(const MatmulShape::Operand &operand, Value row) {
    Bindings at = emitter_.inside(shape_.row, row)
                      .inside(shape_.column, firstColumn_)
                      .inside(shape_.depth, code_.i64(0))
                      .bindings();
    return code_.address(frame_.pointerTo(operand.buffer), elementOf(operand),
                         code_.evaluate(operand.index, at));
  }

  Value sumsAt(Value row, Value column) {
    return code_.address(
        frame_.threadScratch, type_,
        code_.add(code_.mul(code_.sub(row, firstRow_), shape_.panelColumns), column));
  }

  Value emitPacking() {
    Type element = elementOf(shape_.byPanels);
    int64_t pitch = shape_.panelColumns;
    Value panel =
        code_.address(frame_.threadScratch, code_.getI8Type(), code_.i64(sumsBytes(shape_)));
    Value columns = code_.i64(pitch);
    if (mod(shape_.column.extent, pitch) != 0) {
      columns = code_.sub(endColumn_, firstColumn_);
      // The spare columns are never stored, but subnormals left in them would be slow.
      code_.when(code_.test(Code::Test::slt, columns, code_.i64(pitch)), [&] {
        Value zeros = arith::ConstantOp::create(
            code_, code_.getZeroAttr(lowering::storageTypeOf(Code::widened(element, pitch))));
        code_.loop(code_.i64(0), depth_, 1, [&](Value k) {
          code_.store(zeros, code_.address(panel, element, code_.mul(k, pitch)));
        });
      });
    }
    emitTileCopy(frame_,
                 {startOf(shape_.byPanels, firstRow_), element,
                  strideOf(shape_.byPanels, shape_.depth), strideOf(shape_.byPanels, shape_.column),
                  depth_, columns},
                 panel, pitch);
    return panel;
  }

  void emitTile(Value firstRow, int64_t rows, bool mayOverhang) {
    Value start = startOf(shape_.byRows, firstRow);
    Value rowStride = code_.evaluate(strideOf(shape_.byRows, shape_.row), frame_.sizes);
    Values rowStarts;
    for (int64_t row : llvm::seq(rows)) {
      Value offset = code_.i64(row);
      if (mayOverhang)
        offset = code_.min(offset, code_.add(code_.sub(endRow_, firstRow), -1));
      rowStarts.push_back(
          code_.address(start, elementOf(shape_.byRows), code_.mul(offset, rowStride)));
    }

    int64_t vectors = shape_.panelColumns / shape_.lanes;
    Values sums(rows * vectors, lowering::identityOf(code_, kernel::Combiner::Add,
                                                     Code::widened(type_, shape_.lanes)));
    SmallVector<int64_t> steps{unrolling};
    if (mod(shape_.depth.extent, unrolling) != 0)
      steps.push_back(1);
    sums = emitVectorLoops(code_, code_.i64(0), depth_, steps, sums,
                           [&](Value k, int64_t count, ValueRange carried) {
                             if (shape_.isPacked && count == unrolling)
                               prefetchNextPanel(firstRow, k);
                             Values next(carried);
                             for (int64_t step : llvm::seq(count))
                               emitStep(rowStarts, code_.add(k, step), next);
                             return next;
                           });
    for (auto [position, sum] : llvm::enumerate(sums)) {
      auto [row, vector] = std::div(static_cast<int64_t>(position), vectors);
      code_.store(sum, sumsAt(code_.add(firstRow, row), code_.i64(vector * shape_.lanes)));
    }
  }

  /// sums[row] += rows[row][k] * panel[k]
  void emitStep(ArrayRef<Value> rowStarts, Value k, Values &sums) {
    auto load = [&](const MatmulShape::Operand &operand, Value start, Value index, int64_t width) {
      Type element = elementOf(operand);
      Value stored =
          code_.load(code_.address(start, element, index), Code::widened(element, width));
      return code_.resize(lowering::fromStorage(code_, stored, element), type_);
    };
    Values vectors;
    for (int64_t column = 0; column < shape_.panelColumns; column += shape_.lanes)
      vectors.push_back(load(shape_.byPanels, panel_,
                             code_.add(code_.mul(k, shape_.panelColumns), column), shape_.lanes));
    Value along = code_.mul(k, code_.evaluate(strideOf(shape_.byRows, shape_.depth), frame_.sizes));
    Value *sum = sums.begin();
    for (Value rowStart : rowStarts) {
      Value scalar = code_.splat(load(shape_.byRows, rowStart, along, 1), shape_.lanes);
      for (Value vector : vectors) {
        *sum = multiplyAdd(scalar, vector, *sum);
        ++sum;
      }
    }
  }

  Value multiplyAdd(Value lhs, Value rhs, Value sum) {
    if (isa<FloatType>(type_) && frame_.machine.hasFma)
      return math::FmaOp::create(code_, lhs, rhs, sum);
    return lowering::combine(code_, kernel::Combiner::Add, sum,
                             lowering::combine(code_, kernel::Combiner::Mul, lhs, rhs));
  }

  /// Weights come from memory, once each. The tiles share the work of fetching the next panel, so
  /// that it arrives at an even pace while this one is in use.
  void prefetchNextPanel(Value firstRow, Value k) {
    int64_t rowBytes = shape_.panelColumns * Code::bytesOf(elementOf(shape_.byPanels));
    int64_t tiles = std::max<int64_t>(
        std::min(kernel::typicalValue(shape_.row.extent), blockRowsOf(shape_)) / shape_.tileRows,
        1);
    int64_t bytesPerStep = std::min(llvm::divideCeilSigned(rowBytes, tiles), cacheLine / unrolling);
    Value tile =
        code_.make<arith::DivUIOp>(code_.sub(firstRow, firstRow_), code_.i64(shape_.tileRows));
    Value done = code_.mul(code_.add(code_.mul(tile, depth_), k), bytesPerStep);
    Value next =
        code_.address(panel_, code_.getI8Type(), code_.add(code_.mul(depth_, rowBytes), done));
    LLVM::Prefetch::create(code_, next, /*rw=*/0, /*hint=*/2, /*cache=*/1);
  }

  Frame &frame_;
  Code &code_;
  MatmulShape &shape_;
  Type type_;
  BodyEmitter emitter_;
  Value depth_, firstRow_, endRow_, firstColumn_, endColumn_, panel_;
};

} // namespace

void emitMatmul(KernelModule &kernel) {
  kernel::CallOp call = kernel.call();
  MatmulShape shape(call, kernel.machine());
  Dependence dependence(call);
  Shape grid = kernel::extentsOf(shape.batch);
  grid.insert(grid.end(), {ceilDiv(shape.row.extent, blockRowsOf(shape)),
                           ceilDiv(shape.column.extent, shape.panelColumns)});

  kernel.launch().threadBytes = MatmulTask::sumsBytes(shape);
  if (!shape.isPacked)
    kernel.launch().threadBytes +=
        shape.depth.extent * shape.panelColumns * Code::bytesOf(elementOf(shape.byPanels));
  SymInt cycles =
      ceilDiv(kernel::volumeOf(call.getDomain()) * (shape.depth.extent + cyclesOf(*call.getBody())),
              shape.lanes);
  kernel.addPhase(grid, cycles, [&](Frame &frame, ArrayRef<Value> point) {
    MatmulTask(frame, shape, dependence, point).emit();
  });
}

} // namespace atenc::cpu
