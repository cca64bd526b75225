#include "lib/targets/cpu/emit/Blocking.h"

#include "lib/targets/cpu/emit/CodedTiles.h"
#include "lib/targets/cpu/emit/InterleavedTiles.h"
#include "lib/targets/cpu/transforms/Dependence.h"

using namespace mlir;

namespace atenc::cpu {
namespace {

constexpr int64_t cacheLine = Code::cacheLine;
/// Enough rows to amortise packing a panel, and few enough that an LHS slab fits in cache.
constexpr int64_t maxBlockRows = 240;
/// With a nested LHS producer and a prepacked RHS, small blocks leave the cache to the weights.
constexpr int64_t maxComputedRows = 48;

/// The part size that splits `extent` evenly: at most about `most`, and a multiple of `unit`.
SymInt equalParts(const SymInt &extent, int64_t most, int64_t unit) {
  return ceilDiv(max(extent, 1), max(ceilDiv(extent, most), 1) * unit) * unit;
}

int64_t mostRowsInBlock(MatmulShape &shape, const Processor &processor) {
  if (!shape.rowProducer())
    return maxBlockRows;
  int64_t tileBytes = InterleavedTiles(shape.rowProducer()).bytesInTile().offset();
  return std::min(processor.l2Bytes / 2 / tileBytes * shape.tileRows,
                  shape.isPacked ? maxComputedRows : maxBlockRows);
}

bool isContiguousAlongRows(MatmulShape &shape) {
  kernel::CallOp call = shape.contract.getParentOp();
  Dependence dependence(call);
  return llvm::all_of(call.getOps<kernel::StoreOp>(), [&](kernel::StoreOp store) {
    return dependence.strideOf(store.getIndex(), shape.row.name) == SymInt(1);
  });
}

} // namespace

Blocking::Blocking(MatmulShape &shape, const Processor &processor)
    : rows(equalParts(shape.row.extent, mostRowsInBlock(shape, processor), shape.tileRows)),
      sumsPitch(
          std::min(maxGroupPanels, ceilDiv(shape.column.extent, shape.panelColumns).range().max) *
          shape.panelColumns) {
  int64_t typicalRows =
      shape.row.extent.isConstant() ? rows.offset() : mostRowsInBlock(shape, processor);
  bool decodes = shape.encoding && CodedTiles::gainsByDecoding(shape);
  int64_t copiedRowBytes = shape.isPacked ? 0 : shape.panelBytesPerStep();
  int64_t decodedRowBytes = decodes ? shape.panelColumns * shape.byRows.bytes() : 0;
  int64_t most = processor.l2Bytes / 2 / (typicalRows * Code::bytesOf(shape.byRows.element()));
  // A panel that is packed at run time must stay in L1 between being written and being read.
  if (!shape.isPacked || decodes)
    most = std::min(most, processor.l1Bytes / 2 / std::max(copiedRowBytes, decodedRowBytes));
  depth = equalParts(shape.depth.extent, std::max<int64_t>(most, 64),
                     shape.encoding ? CodedTiles::slabMultiple(shape) : 8);
  // A tile of floats moves from run to run in registers, and one of codes through memory.
  if (shape.run)
    depth = shape.encoding ? shape.run
                           : equalParts(shape.depth.extent, std::max(most, shape.run), shape.run);
  hasSlabs = !le(shape.depth.extent, depth).isTrue();
  // A few rows stay in cache whole, and without slabs the panels are one stream through memory.
  if (hasSlabs && shape.thinRows)
    depth = choose(le(shape.row.extent, shape.thinRows), shape.depth.extent, depth);
  sumsBytes =
      ceilDiv(rows * sumsPitch * Code::bytesOf(shape.contract.getType()), cacheLine) * cacheLine;
  SymInt parameterBytes = 0;
  if (shape.encoding && !shape.isPacked)
    parameterBytes = ceilDiv(depth, shape.encoding.getGroup()) * shape.panelColumns * 8;
  scalesOffset = sumsBytes + depth * copiedRowBytes;
  zeroPointsOffset = scalesOffset + parameterBytes;
  decodedOffset = zeroPointsOffset + parameterBytes;
  storesColumns =
      shape.row.extent != 1 && (shape.run || shape.encoding) && isContiguousAlongRows(shape);
  columnsOffset = decodedOffset + depth * decodedRowBytes;
  threadBytes = rowsOffset =
      columnsOffset + (storesColumns ? shape.panelColumns * columnPitch * 8 : 0);
  if (kernel::CallOp producer = shape.rowProducer())
    threadBytes += (floorDiv(rows, shape.tileRows) + 1) * InterleavedTiles(producer).bytesInTile();
}

} // namespace atenc::cpu
