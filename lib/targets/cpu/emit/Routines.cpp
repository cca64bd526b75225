#include "lib/targets/cpu/emit/Routines.h"

#include "dialects/aten/rules/Common.h"
#include "runtime/program/Library.h"

#include <bit>

namespace atenc::cpu {

/// Adds the phases for few queries, which run in place of the others if `isChosen` holds.
static void addSplitPhases(codegen::Launch &launch, const Shape &extents, const SymInt &isChosen) {
  using Sizes = runtime::library::AttentionSizes;
  // The splits depend on the sizes alone, so that the result does not depend on the threads.
  constexpr std::int64_t wantedTasks = 32, minKeysInSplit = 256;
  SymInt groups = extents[0] * extents[1], rows = extents[2] * min(extents[3], Sizes::fewQueries);
  const SymInt &keys = extents[4];
  SymInt splits =
      max(min(floorDiv(wantedTasks, max(groups, 1)), floorDiv(keys, minKeysInSplit)), 1);
  auto pitchOf = [](const SymInt &width) {
    return ceilDiv(width, Sizes::widestPanel) * Sizes::widestPanel;
  };
  SymInt pitches = pitchOf(extents[5]) + pitchOf(extents[6]);
  SymInt partial = rows * (pitchOf(extents[6]) + Sizes::softmaxFloats);
  SymInt floats = rows * pitchOf(extents[5]) + partial + Sizes::splitKeyBlock * (pitches + 4);

  launch.sizes.push_back(splits);
  launch.phases.push_back({std::string(runtime::library::splitAttentionEntry),
                           groups * splits * isChosen,
                           floorDiv(groups * (rows + 1) * keys * pitches, 8)});
  launch.phases.push_back({std::string(runtime::library::mergeAttentionEntry),
                           groups * gt(splits, 1) * isChosen, floorDiv(groups * partial, 4)});
  launch.threadBytes = max(launch.threadBytes, floats * bytesOf(DType::F32));
  launch.sharedBytes = groups * splits * partial * bytesOf(DType::F32) * gt(splits, 1) * isChosen;
}

static codegen::Launch launchOf(kernel::AttentionAttr attention, mlir::ValueRange inputs) {
  using Sizes = runtime::library::AttentionSizes;
  Shape extents = attention.getExtents();
  SymInt heads = extents[0] * extents[1] * extents[2];
  const SymInt &queries = extents[3], &keys = extents[4];
  // Each query block reads all keys and values, so blocks grow as long as enough tasks remain.
  SymInt queryBlock = 64 * min(max(floorDiv(heads * queries, 2048), 1), 4);

  auto dtypeOf = [&](std::size_t input) {
    return input < inputs.size() ? static_cast<std::int64_t>(aten::Expr(inputs[input]).dtype())
                                 : -1;
  };
  constexpr std::size_t query = 0, key = 1, mask = 3;
  mlir::FloatAttr scale = attention.getScale();
  Shape sizes = extents;
  sizes.insert(sizes.end(),
               {queryBlock, dtypeOf(query), dtypeOf(mask), attention.getCausal() ? 1 : 0,
                scale ? std::bit_cast<std::uint32_t>(static_cast<float>(scale.getValueAsDouble()))
                      : std::int64_t{-1}});
  llvm::append_range(sizes, attention.getLayouts());
  sizes.resize(sizeof(Sizes) / sizeof(std::int64_t));

  SymInt pitches = 0;
  for (const SymInt &width : {extents[5], extents[6]})
    pitches += ceilDiv(width, Sizes::pitchOf(1)) * Sizes::pitchOf(1);
  SymInt floats = (queryBlock + Sizes::keyBlock) * pitches + 2 * queryBlock +
                  3 * Sizes::keyBlock * Sizes::widestPanel;
  // Loading the keys and values costs as much as a few queries do.
  SymInt cycles = floorDiv(heads * (queries + 4) * keys * pitches, 8);
  SymInt features = extents[5] + extents[6];
  SymInt areFew = le(queries, Sizes::fewQueries);
  codegen::Launch launch{
      .phases = {{std::string(runtime::library::attentionEntry),
                  heads * ceilDiv(queries, queryBlock) * negate(areFew), cycles}},
      .sizes = sizes,
      .threadBytes = floats * bytesOf(DType::F32),
      .flops = 2 * heads * queries * keys * features,
      .bytes = (heads * queries + extents[0] * extents[1] * keys) * features *
               bytesOf(aten::Expr(inputs[query]).dtype())};
  // How much of a cache is filled depends on the data, so its work is not known.
  if (inputs.size() > mask && kernel::isWritten(inputs[key]))
    launch.flops = launch.bytes = 0;
  if (!areFew.isFalse())
    addSplitPhases(launch, extents, areFew);
  return launch;
}

static codegen::Launch launchOf(kernel::SortAttr sort, aten::Expr rows) {
  using namespace runtime::library;
  // Rough costs of comparing and moving one element, summed over the whole sort.
  constexpr std::int64_t cyclesPerElement = 4, cyclesPerResult = 30;
  // A few long rows are each divided among the threads, unless few of their elements are wanted.
  constexpr std::int64_t enoughRows = 8, longRow = 1 << 16, elementsPerResult = 32;
  SymInt length = rows.size(-1), count = sort.getCount(), ordered = sort.getOnlyLast() ? 1 : count;
  SymInt tasks = numel(Shape(rows.shape().begin(), rows.shape().end() - 1));
  SymInt cycles = tasks * (cyclesPerElement * length + cyclesPerResult * ordered);
  SymInt divides = bytesOf(rows.dtype()) > 4
                       ? 0
                       : both(both(lt(tasks, enoughRows), gt(elementsPerResult * ordered, length)),
                              both(ge(length, longRow), le(length, UINT32_MAX)));
  codegen::Launch launch{
      .phases = {{sortEntry(rows.dtype(), sort.getOnlyLast() ? SortStep::Select : SortStep::Sort),
                  tasks * negate(divides), cycles}},
      .sizes = {length, count, sort.getDescending() ? 1 : 0},
      .sharedBytes = tasks * (sortBytesPerElement * length + sortCountBytes) * divides,
      .threadBytes = sortBytesPerElement * length * negate(divides),
      .bytes = tasks * (length * bytesOf(rows.dtype()) + count * bytesOf(DType::I64))};
  if (!divides.isFalse())
    for (SortStep step : {SortStep::Count, SortStep::Distribute, SortStep::Finish})
      launch.phases.push_back(
          {sortEntry(rows.dtype(), step), tasks * sortChunks * divides, floorDiv(cycles, 3)});
  return launch;
}

static codegen::Launch launchOf(kernel::ConvolutionAttr convolution, aten::Expr images,
                                aten::Expr result) {
  using Sizes = runtime::library::ConvolutionSizes;
  // More tiles in a block repay transforming the filters, but crowd the sums out of the L2 cache.
  constexpr std::int64_t maxBlockTiles = 60, minBlockTiles = 24;
  constexpr std::int64_t minTasks = 4, enoughBlocks = 16, cyclesPerChannel = 20;
  SymInt channels = images.size(1), filters = result.size(1);
  SymInt tiles =
      result.size(0) * ceilDiv(result.size(2), Sizes::side) * ceilDiv(result.size(3), Sizes::side);
  SymInt groups = ceilDiv(filters, Sizes::groupFilters);
  // Two threads should get equal shares of a few tasks.
  SymInt unit = 1 + mod(groups, 2);
  SymInt wanted = max(ceilDiv(tiles, maxBlockTiles),
                      min(ceilDiv(minTasks, groups), floorDiv(tiles, minBlockTiles)));
  SymInt blockTiles = ceilDiv(max(tiles, 1), ceilDiv(max(wanted, 1), unit) * unit);
  SymInt blocks = ceilDiv(tiles, blockTiles);
  SymInt rows = ceilDiv(blockTiles, Sizes::tileMultiple) * Sizes::tileMultiple;
  SymInt shares = both(lt(blocks, enoughBlocks), gt(groups, 1));
  SymInt planeBytes = Sizes::planes * Sizes::planeFloats(rows) * bytesOf(DType::F32);
  SymInt blockBytes = ceilDiv(channels, Sizes::slab) * planeBytes;
  const Shape &padding = convolution.getPadding();
  return {.phases = {{std::string(runtime::library::transformTilesEntry), blocks * rows * shares,
                      tiles * channels * cyclesPerChannel},
                     {std::string(runtime::library::convolutionEntry),
                      blocks * choose(shares, groups, 1), 3 * tiles * channels * filters}},
          .sizes = {images.size(0), images.size(2), images.size(3), channels, result.size(2),
                    result.size(3), filters, padding[0], padding[1], blockTiles, shares},
          .sharedBytes = blocks * blockBytes * shares,
          .threadBytes = planeBytes + blockBytes * negate(shares),
          .flops = 2 * Sizes::planes * tiles * channels * filters,
          .bytes =
              (images.numel() + result.numel() + 9 * channels * filters) * bytesOf(DType::F32)};
}

static codegen::Launch launchOf(kernel::FftAttr fft, aten::Expr input, aten::Expr result) {
  using Sizes = runtime::library::FourierSizes;
  // Beyond `longLength`, a vector of transforms outgrows the L2 cache. From `sharedLength` on, one
  // transform is worth dividing among the threads.
  constexpr std::int64_t shortLength = 256, longLength = 2048, sharedLength = 1 << 15,
                         enoughTransforms = 4;
  constexpr std::int64_t cyclesPerPoint = 6;
  std::int64_t kind =
      llvm::find(Sizes::kindNames, std::string_view(fft.getKind())) - Sizes::kindNames.begin();
  std::int64_t lanes = Sizes::vectorBytes / bytesOf(input.dtype());
  auto split = input.shape().begin() + fft.getDim();
  SymInt outer = numel(Shape(input.shape().begin(), split)), length = fft.getLength();
  SymInt inner =
      numel(Shape(split + 1, input.shape().end() - (kind == Sizes::RealToComplex ? 0 : 1)));
  SymInt transforms = outer * inner, cycles = transforms * length * cyclesPerPoint;

  SymInt areFew = lt(transforms, enoughTransforms);
  SymInt isLong =
      both(lt(inner, lanes),
           gt(length, choose(areFew, shortLength,
                             kind == Sizes::ComplexToComplex ? longLength : 2 * longLength)));
  SymInt isShared = both(areFew, ge(length, sharedLength));
  codegen::Launch launch{
      .sizes = {outer, length, inner, kind, fft.getInverse(), fft.getNormalization()},
      .sharedBytes = isShared * transforms * length * 2 * bytesOf(input.dtype()),
      .bytes = (input.numel() + result.numel()) * bytesOf(input.dtype())};
  auto addPhase = [&](std::string_view routine, const SymInt &tasks) {
    if (tasks != 0)
      launch.phases.push_back({runtime::library::entryOf(routine, input.dtype()), tasks, cycles});
  };
  addPhase(Sizes::rows, negate(isLong) * choose(eq(inner, 1), ceilDiv(outer, lanes),
                                                outer * ceilDiv(inner, lanes)));
  addPhase(Sizes::whole, both(isLong, negate(isShared)) * transforms);
  addPhase(Sizes::first, isShared * transforms * Sizes::chunks);
  addPhase(Sizes::second, isShared * transforms * Sizes::chunks);
  return launch;
}

static codegen::Launch launchOf(kernel::LinalgAttr linalg, mlir::ValueRange inputs) {
  auto shapeOf = [&](std::size_t position) {
    aten::Expr operand = inputs[std::min(position, inputs.size() - 1)];
    bool hasPairs = linalg.getIsComplex() && isFloat(operand.dtype());
    return Shape(operand.shape().begin(), operand.shape().end() - (hasPairs ? 1 : 0));
  };
  Shape batch = shapeOf(0);
  // Pivots are a matrix of one row.
  if (linalg.getRoutine() == "permutation")
    batch.insert(batch.end() - 1, 1);
  SymInt rows = batch.end()[-2], columns = batch.back(), sides = shapeOf(inputs.size()).back();
  batch.resize(batch.size() - 2);

  DType dtype = aten::Expr(inputs[0]).dtype();
  bool iterates = llvm::is_contained({"svd", "eigh", "eig", "exp"}, linalg.getRoutine());
  SymInt cycles = (iterates ? 10 : 1) * (100 + rows * columns * min(rows, sides));
  return {.phases = {{runtime::library::entryOf(linalg.getRoutine(), linalg.getIsComplex()
                                                                         ? aten::complexDType(dtype)
                                                                         : dtype),
                      numel(batch), numel(batch) * cycles}},
          .sizes = {rows, columns, sides, shapeOf(1).back(), linalg.getOption()}};
}

static codegen::Launch launchOf(kernel::SuppressAttr suppress, aten::Expr boxes) {
  return {.phases = {{runtime::library::entryOf(runtime::library::suppressRoutine, boxes.dtype()),
                      1, 1}},
          .sizes = {boxes.size(0),
                    std::bit_cast<std::int64_t>(suppress.getThreshold().getValueAsDouble())}};
}

codegen::Launch launchOfRoutine(kernel::LibraryCallOp call) {
  if (auto attention = llvm::dyn_cast<kernel::AttentionAttr>(call.getRoutine()))
    return launchOf(attention, call.getInputs());
  if (auto sort = llvm::dyn_cast<kernel::SortAttr>(call.getRoutine()))
    return launchOf(sort, aten::Expr(call.getOperand(0)));
  if (auto convolution = llvm::dyn_cast<kernel::ConvolutionAttr>(call.getRoutine()))
    return launchOf(convolution, call.getOperand(0), call.getResult(0));
  if (auto fft = llvm::dyn_cast<kernel::FftAttr>(call.getRoutine()))
    return launchOf(fft, call.getOperand(0), call.getResult(0));
  if (auto linalg = llvm::dyn_cast<kernel::LinalgAttr>(call.getRoutine()))
    return launchOf(linalg, call.getInputs());
  if (auto suppress = llvm::dyn_cast<kernel::SuppressAttr>(call.getRoutine()))
    return launchOf(suppress, aten::Expr(call.getOperand(0)));
  codegen::refuseRoutine(call);
}

} // namespace atenc::cpu
