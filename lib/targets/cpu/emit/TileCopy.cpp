#include "lib/targets/cpu/emit/TileCopy.h"

using namespace mlir;

namespace atenc::cpu {
namespace {

constexpr int64_t side = 8;

/// The shuffle that interleaves groups of `group` lanes, from the low or the high half of each run
/// of `run` lanes of two vectors.
SmallVector<int64_t> interleaving(int64_t group, int64_t run, bool high) {
  SmallVector<int64_t> mask;
  for (int64_t lane : llvm::seq(side)) {
    int64_t place = lane % run / group;
    mask.push_back((place % 2 * side) + (lane / run * run) + (high ? run / 2 : 0) +
                   (place / 2 * group) + (lane % group));
  }
  return mask;
}

/// Transposes eight vectors of eight lanes. Only the last round crosses 128-bit halves.
Values transposed(Code &code, const Values &vectors) {
  auto round = [&](const Values &in, int64_t group, int64_t run, int64_t distance) {
    Values out;
    for (int64_t first : llvm::seq(side))
      if ((first & distance) == 0)
        for (bool high : {false, true})
          out.push_back(vector::ShuffleOp::create(code, in[first], in[first + distance],
                                                  interleaving(group, run, high)));
    return out;
  };
  Values halves = round(round(round(vectors, 1, 4, 1), 2, 4, 2), 4, 8, 4);
  return {halves[0], halves[2], halves[4], halves[6], halves[1], halves[3], halves[5], halves[7]};
}

} // namespace

void emitTileCopy(TaskFrame &frame, const StridedTile &source, Value destination, int64_t pitch) {
  Code &code = frame.code;
  Value zero = code.i64(0);
  Value rowStride = code.evaluate(source.rowStride, frame.sizes);
  Value columnStride = code.evaluate(source.columnStride, frame.sizes);
  auto sourceAt = [&](Value row, Value column) {
    Value position =
        code.add(code.mul(row, rowStride),
                 source.columnStart ? source.columnStart(column) : code.mul(column, columnStride));
    return code.address(source.pointer, source.element, position);
  };
  auto load = [&](Value row, Value column, int64_t width) {
    return code.load(sourceAt(row, column), Code::widened(source.element, width));
  };
  auto store = [&](Value value, Value row, Value column) {
    code.store(value,
               code.address(destination, source.element, code.add(code.mul(row, pitch), column)));
  };
  auto copyEach = [&](Value firstRow, Value firstColumn, Value endColumn) {
    code.loop(firstColumn, endColumn, 1, [&](Value column) {
      code.loop(firstRow, source.rows, 1,
                [&](Value row) { store(load(row, column, 1), row, column); });
    });
  };

  Value wholeColumns = code.roundDown(source.columns, side);
  if (source.columnStride == 1) {
    code.loop(zero, source.rows, 1, [&](Value row) {
      code.loop(zero, wholeColumns, side,
                [&](Value column) { store(load(row, column, side), row, column); });
    });
  } else if (source.rowStride == 1) {
    Value wholeRows = code.roundDown(source.rows, side);
    // Prefetch in software: each column is too short a run for the hardware prefetcher.
    auto transposeBlock = [&](Value row, Value column) {
      Values columns;
      for (int64_t offset : llvm::seq(side)) {
        code.prefetch(sourceAt(row, code.add(column, offset + (2 * side))), Code::Cache::Second);
        columns.push_back(load(row, code.add(column, offset), side));
      }
      for (auto [offset, vector] : llvm::enumerate(transposed(code, columns)))
        store(vector, code.add(row, static_cast<int64_t>(offset)), column);
    };
    auto transposeColumns = [&](Value begin, Value end, int64_t blocks) {
      code.loop(begin, end, blocks * side, [&](Value column) {
        code.loop(zero, wholeRows, side, [&](Value row) {
          for (int64_t block : llvm::seq(blocks))
            transposeBlock(row, code.add(column, block * side));
        });
      });
    };
    // Two blocks fill a cache line of the destination.
    Value pairedColumns = code.roundDown(source.columns, 2 * side);
    transposeColumns(zero, pairedColumns, 2);
    transposeColumns(pairedColumns, wholeColumns, 1);
    copyEach(wholeRows, zero, wholeColumns);
  } else {
    wholeColumns = zero;
  }
  copyEach(zero, wholeColumns, source.columns);
}

void emitInterleaving(TaskFrame &frame, Value source, Type element, int64_t rows,
                      const SymInt &columns, Value destination) {
  Code &code = frame.code;
  Value length = code.evaluate(columns, frame.sizes), whole = code.roundDown(length, side);
  auto load = [&](int64_t row, Value column, int64_t width) {
    return code.load(code.address(source, element, code.add(code.mul(length, row), column)),
                     Code::widened(element, width));
  };
  auto store = [&](Value value, Value column, int64_t offset) {
    code.store(value, code.address(destination, element, code.add(code.mul(column, rows), offset)));
  };
  code.loop(code.i64(0), whole, side, [&](Value column) {
    SmallVector<Values> blocks;
    for (int64_t first = 0; first < rows; first += side) {
      Values block;
      for (int64_t row = first; row < first + side; ++row)
        block.push_back(load(std::min(row, rows - 1), column, side));
      blocks.push_back(transposed(code, block));
    }
    // A store's excess lanes are overwritten by the next store, but must not run past the block.
    for (int64_t step : llvm::seq(side)) {
      for (auto [number, block] : llvm::enumerate(blocks)) {
        int64_t offset = (step * rows) + (static_cast<int64_t>(number) * side);
        Value vector = block[step];
        if (int64_t room = (side * rows) - offset; room < side)
          vector =
              vector::ShuffleOp::create(code, vector, vector, llvm::to_vector(llvm::seq(room)));
        store(vector, column, offset);
      }
    }
  });
  if (mod(columns, side) != 0)
    code.loop(whole, length, 1, [&](Value column) {
      for (int64_t row : llvm::seq(rows))
        store(load(row, column, 1), column, row);
    });
}

} // namespace atenc::cpu
