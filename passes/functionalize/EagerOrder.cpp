#include "passes/functionalize/EagerOrder.h"

#include "dialects/aten/Schema.h"
#include "dialects/aten/rules/Common.h"

#include <numeric>

using namespace mlir;

namespace atenc::aten {
namespace {

using Operands = ArrayRef<OperandExample>;
using Order = std::optional<Dims>;
using Rule = Order (*)(const CallExample &call, const Dims &shape);

Dims orderOfFormat(bool isChannelsLast, size_t rank) {
  Dims order = allDims(rank);
  if (isChannelsLast && rank > 2)
    std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  return order;
}

/// As `Tensor::suggest_memory_format`, which allows gaps and settles ties for row-major.
bool suggestsChannelsLast(const OperandExample &tensor) {
  if ((tensor.shape.size() != 4 && tensor.shape.size() != 5) || tensor.strides[1] == 0)
    return false;
  Dims order = orderOfFormat(/*isChannelsLast=*/true, tensor.shape.size());
  __int128_t inner = 0;
  for (int64_t dim : llvm::reverse(order)) {
    if (tensor.shape[dim] == 0 || tensor.strides[dim] < inner ||
        (dim == 0 && inner == tensor.strides[1]))
      return false;
    inner = __int128_t{tensor.strides[dim]} * tensor.shape[dim];
  }
  return true;
}

/// As `TensorIterator`: for two dimensions, the first operand with nonzero strides in both decides
/// which is the inner one.
Order iterationOrder(Operands operands, const Dims &shape) {
  std::vector<Dims> steps;
  for (const OperandExample &operand : operands) {
    if (operand.shape.size() > shape.size())
      return std::nullopt;
    Dims &strides = steps.emplace_back(shape.size(), 0);
    for (auto [stride, size, ownStride, ownSize] :
         llvm::zip(llvm::reverse(strides), llvm::reverse(shape), llvm::reverse(operand.strides),
                   llvm::reverse(operand.shape)))
      stride = ownSize == 1 && size != 1 ? 0 : ownStride;
  }
  auto liesOutside = [&](int64_t dim, int64_t other) -> std::optional<bool> {
    for (const Dims &strides : steps) {
      if (strides[dim] == 0 || strides[other] == 0)
        continue;
      if (strides[dim] != strides[other])
        return strides[dim] > strides[other];
      if (shape[dim] > shape[other])
        return true;
    }
    return std::nullopt;
  };
  // The comparison is not transitive, so the result depends on this being an insertion sort that
  // starts at the innermost dimension.
  Dims order = allDims(std::ssize(shape));
  for (int64_t start = std::ssize(order) - 2; start >= 0; --start)
    for (int64_t moving = start, next = start + 1; next < std::ssize(order); ++next) {
      std::optional<bool> swaps = liesOutside(order[next], order[moving]);
      if (swaps == false)
        break;
      if (swaps)
        std::swap(order[next], order[std::exchange(moving, next)]);
    }
  return order;
}

Order rowMajor(const CallExample &, const Dims &shape) { return allDims(std::ssize(shape)); }

Order elementwise(const CallExample &call, const Dims &shape) {
  SmallVector<OperandExample> tensors;
  llvm::copy_if(call.operands, std::back_inserter(tensors),
                [](const OperandExample &x) { return !x.shape.empty(); });
  // Type promotion may first make an expanded operand dense, so that it orders more dimensions.
  if (!llvm::all_equal(llvm::map_range(tensors, std::mem_fn(&OperandExample::dtype))) &&
      llvm::any_of(tensors, [](auto &x) { return llvm::is_contained(x.strides, 0); }))
    return std::nullopt;
  // Eager has this fast path too, which determines where dimensions of size 1 go in the order.
  Dims order = allDims(std::ssize(shape));
  if (llvm::all_of(tensors,
                   [&](auto &x) { return x.shape == shape && isInOrder(shape, x.strides, order); }))
    return order;
  return iterationOrder(tensors, shape);
}

Order elementwiseReversed(const CallExample &call, const Dims &shape) {
  return elementwise({.operands = {call.operands.rbegin(), call.operands.rend()}}, shape);
}

/// As `empty_like` of one operand.
template <size_t operand>
Order like(const CallExample &call, const Dims &shape) {
  if (operand >= call.operands.size() || call.operands[operand].shape.size() != shape.size())
    return std::nullopt;
  return iterationOrder(call.operands[operand], call.operands[operand].shape);
}

/// Channels last if one operand is, and otherwise row-major.
template <size_t operand>
Order formatOf(const CallExample &call, const Dims &shape) {
  if (operand >= call.operands.size())
    return std::nullopt;
  const OperandExample &tensor = call.operands[operand];
  return orderOfFormat(tensor.shape.size() == shape.size() && suggestsChannelsLast(tensor),
                       shape.size());
}

/// A 1-d op that runs as the 2-d one, on images of one row.
Order formatOfRow(const CallExample &call, const Dims &shape) {
  OperandExample image = call.operands.front();
  if (image.shape.size() != 3)
    return rowMajor(call, shape);
  image.strides.insert(image.strides.begin() + 2, image.strides[2] * image.shape[2]);
  image.shape.insert(image.shape.begin() + 2, 1);
  return orderOfFormat(suggestsChannelsLast(image), shape.size());
}

Dims integersOf(const CallExample &call, const std::string &name, const Dims &fallback = {}) {
  auto found = call.integers.find(name);
  return found == call.integers.end() ? fallback : found->second;
}

/// Whether eager runs a 3-d convolution in oneDNN, the only backend that keeps channels
/// last. Export traces with oneDNN turned off. Nullopt for f16 and bf16, where it
/// depends on the processor.
std::optional<bool> usesOneDnn(const CallExample &call) {
  const OperandExample &input = call.operands[0], &weight = call.operands[1];
  if (input.dtype != "f32")
    return input.dtype == "f64" ? std::optional(false) : std::nullopt;
  Dims strides = integersOf(call, "stride", {1}), added = integersOf(call, "output_padding");
  for (auto [dim, size] : llvm::enumerate(added))
    if (!strides.empty() && size >= strides[dim % strides.size()])
      return false;
  constexpr double largestNative = 20480;
  return integersOf(call, "groups", {1}).front() > 1 || input.shape[0] > 1 ||
         (weight.shape[3] > 3 && weight.shape[4] > 3) ||
         std::accumulate(input.shape.begin(), input.shape.end() - 1, 1.0, std::multiplies<>()) >
             largestNative;
}

Order convolution(const CallExample &call, const Dims &shape) {
  Operands operands = Operands(call.operands).take_front(2);
  if (operands.size() < 2 || operands.back().shape.size() != shape.size())
    return std::nullopt;
  // A 1-d input is made contiguous first.
  if (shape.size() == 3)
    return formatOfRow({.operands = {operands.back()}}, shape);
  std::optional<bool> keepsFormat = shape.size() == 5 ? usesOneDnn(call) : true;
  if (!keepsFormat)
    return std::nullopt;
  return orderOfFormat(*keepsFormat && llvm::any_of(operands, suggestsChannelsLast), shape.size());
}

Order concatenation(const CallExample &call, const Dims &shape) {
  return orderOfFormat(llvm::all_of(call.operands, suggestsChannelsLast), shape.size());
}

/// A concatenation, whose dimension is then viewed as two.
Order stack(const CallExample &call, const Dims &shape) {
  int64_t split = wrapDim(integersOf(call, "dim", {0}).front(), std::ssize(shape));
  if (split == std::ssize(shape) - 1)
    return rowMajor(call, shape);
  Dims order, joined = *concatenation(call, call.operands.front().shape);
  for (int64_t dim : joined) {
    if (dim <= split)
      order.push_back(dim);
    if (dim >= split)
      order.push_back(dim + 1);
  }
  return order;
}

/// A concatenation of two slices for each dimension. An empty slice suggests row-major.
Order roll(const CallExample &call, const Dims &shape) {
  Dims dims = integersOf(call, "dims"), shifts = integersOf(call, "shifts");
  for (auto [dim, shift] : llvm::zip(dims, shifts))
    if (shift % std::max<int64_t>(shape[wrapDim(dim, std::ssize(shape))], 1) == 0)
      return rowMajor(call, shape);
  return dims.empty() ? rowMajor(call, shape) : formatOf<0>(call, shape);
}

Order pad(const CallExample &call, const Dims &shape) {
  auto found = call.strings.find("mode");
  std::string mode = found == call.strings.end() ? "constant" : found->second;
  if (mode == "circular")
    return rowMajor(call, shape);
  bool onlyCrops = llvm::all_of(integersOf(call, "pad"), [](int64_t size) { return size <= 0; });
  return mode == "constant" && onlyCrops ? like<0>(call, shape) : formatOf<0>(call, shape);
}

/// `flip`, and then a transpose for an odd number of turns.
Order rot90(const CallExample &call, const Dims &shape) {
  int64_t turns = integersOf(call, "k", {1}).front();
  if (turns % 4 == 0)
    return rowMajor(call, shape);
  Order order = like<0>(call, shape);
  Dims dims = wrapDims(integersOf(call, "dims", {0, 1}), std::ssize(shape));
  if (order && turns % 2 != 0)
    std::iter_swap(llvm::find(*order, dims.front()), llvm::find(*order, dims.back()));
  return order;
}

/// The distinct slices along `dim` lie one after another.
Order unique(const CallExample &call, const Dims &shape) {
  Dims dim = integersOf(call, "dim"), order = allDims(std::ssize(shape));
  if (dim.empty())
    return std::nullopt;
  auto outermost = order.begin() + wrapDim(dim.front(), std::ssize(shape));
  std::rotate(order.begin(), outermost, outermost + 1);
  return order;
}

Order power(const CallExample &call, const Dims &shape) {
  bool hasNumberAsBase = call.operands.front().name == "exponent";
  return hasNumberAsBase ? rowMajor(call, shape) : elementwise(call, shape);
}

/// `self * 2 ** other`, whose power is row-major.
Order ldexp(const CallExample &call, const Dims &shape) {
  CallExample product = call;
  OperandExample &factor = product.operands.back();
  std::exclusive_scan(factor.shape.rbegin(), factor.shape.rend(), factor.strides.rbegin(),
                      int64_t{1}, std::multiplies<>());
  return elementwise(product, shape);
}

/// Advanced indexing iterates over `self`, with stride 0 in the indices'
/// dimensions, and the indices.
Order index(const CallExample &call, const Dims &shape) {
  const OperandExample &self = call.operands.front();
  std::vector<OperandExample> operands{{.shape = shape}};
  Dims indexed;
  int64_t skipped = 0;
  for (const OperandExample &indices : Operands(call.operands).drop_front()) {
    // A mask stands for a vector of indices into each of its dimensions.
    bool isMask = indices.dtype == "bool" || indices.dtype == "u8";
    int64_t count = isMask ? std::ssize(indices.shape) : 1, first = indices.position + skipped;
    llvm::append_range(indexed, llvm::seq(first, first + count));
    skipped += count - 1;
    if (!isMask)
      operands.push_back(indices);
  }
  int64_t kept = std::ssize(self.shape) - std::ssize(indexed);
  if (indexed.empty() || kept > std::ssize(shape))
    return std::nullopt;
  // The dimensions of the indices come first, unless they replace adjacent ones.
  bool areAdjacent = indexed.back() - indexed.front() + 1 == std::ssize(indexed);
  int64_t before = areAdjacent ? indexed.front() : 0;
  Dims &strides = operands.front().strides;
  for (auto [dim, stride] : llvm::enumerate(self.strides))
    if (!llvm::is_contained(indexed, dim))
      strides.push_back(stride);
  strides.insert(strides.begin() + before, shape.size() - kept, 0);
  for (OperandExample &indices : llvm::drop_begin(operands)) {
    indices.shape.insert(indices.shape.end(), kept - before, 1);
    indices.strides.insert(indices.strides.end(), kept - before, 0);
  }
  return iterationOrder(operands, shape);
}

struct Entry {
  Rule rule = nullptr;
  bool mayBeMistraced = false;
};

/// By an op's name without any overload. One in the dialect stands for its aliases too.
const llvm::StringMap<Entry> &table() {
  static const llvm::StringMap<Entry> entries = [] {
    llvm::StringMap<Entry> all;
    bool mayBeMistraced = true;
    auto add = [&](Rule rule, StringRef names) {
      for (StringRef name : llvm::split(names, ' '))
        all[name] = {rule, mayBeMistraced};
    };
    add(rowMajor, "log_sigmoid log_sigmoid_forward masked_fill isin one_hot max_pool1d normal "
                  "nll_loss nll_loss2d_forward cross_entropy_loss rrelu_with_noise_functional "
                  "upsample_nearest1d _upsample_nearest_exact1d upsample_linear1d mvlgamma");
    add(formatOf<0>, "batch_norm native_batch_norm _native_batch_norm_legit "
                     "_native_batch_norm_legit_functional _native_batch_norm_legit_no_training "
                     "_batch_norm_with_update _batch_norm_with_update_functional "
                     "_batch_norm_no_update group_norm native_group_norm channel_shuffle "
                     "reflection_pad3d replication_pad3d max_unpool2d");
    // Python ends the decomposition of an op with a `clone`, which has the op's traced strides.
    add(like<0>, "binary_cross_entropy index_fill clone");
    add(elementwiseReversed, "rsub");
    add(roll, "roll");
    add(pad, "pad");
    add(power, "pow float_power");
    add(ldexp, "ldexp");
    add(index, "index");
    add(unique, "unique_dim unique_consecutive unique_dim_consecutive");
    add(convolution, "convolution conv3d conv_transpose3d");

    add(rowMajor, "glu_backward huber_loss_backward mse_loss_backward smooth_l1_loss_backward "
                  "native_layer_norm_backward rrelu_with_noise_backward");
    add(formatOf<1>, "native_batch_norm_backward native_group_norm_backward "
                     "reflection_pad2d_backward reflection_pad3d_backward "
                     "replication_pad2d_backward replication_pad3d_backward");
    add(like<1>, "binary_cross_entropy_backward");
    add(elementwise, "elu_backward hardsigmoid_backward hardswish_backward hardtanh_backward "
                     "softplus_backward native_dropout_backward");
    add(elementwiseReversed, "_prelu_kernel_backward leaky_relu_backward threshold_backward");

    // These ops are traced correctly, so their rules matter only if an operand was mistraced.
    mayBeMistraced = false;
    add(rowMajor, "alias_copy detach_copy lift_fresh_copy");
    add(like<0>, "_to_copy empty_like full_like ones_like zeros_like fill flip fliplr flipud "
                 "sort argsort msort index_put put diff glu prelu addr native_dropout frexp "
                 "soft_margin_loss _scaled_dot_product_flash_attention_for_cpu");
    add(like<1>, "binary_cross_entropy_with_logits");
    add(elementwise, "mse_loss l1_loss smooth_l1_loss huber_loss");
    add(elementwiseReversed, "kl_div");
    add(formatOf<0>, "avg_pool2d adaptive_avg_pool2d adaptive_max_pool2d max_pool2d max_pool3d "
                     "max_pool2d_with_indices max_pool3d_with_indices pixel_shuffle "
                     "pixel_unshuffle reflection_pad2d replication_pad2d upsample_nearest2d "
                     "upsample_nearest3d _upsample_nearest_exact2d _upsample_nearest_exact3d "
                     "upsample_bilinear2d upsample_trilinear3d upsample_bicubic2d "
                     "_upsample_bilinear2d_aa _upsample_bicubic2d_aa");
    add(formatOfRow, "avg_pool1d adaptive_avg_pool1d adaptive_max_pool1d max_pool1d_with_indices");
    add(convolution, "conv1d conv2d conv_transpose1d conv_transpose2d");
    add(concatenation, "cat hstack vstack dstack column_stack");
    add(stack, "stack");
    add(pad, "constant_pad_nd");
    add(rot90, "rot90");
    return all;
  }();
  return entries;
}

Entry entryOf(StringRef op) {
  const OpSchema *schema = findSchema(op);
  if (schema && schema->isInPlace())
    return {};
  for (StringRef name : {op, schema ? schema->name : op})
    if (name.consume_front("aten."))
      if (Entry entry = table().lookup(name.split('.').first); entry.rule)
        return entry;
  // The meta function of many an elementwise op is a formula, which takes operands in another
  // order.
  return schema && schema->isPointwise ? Entry{elementwise, true} : Entry();
}

} // namespace

bool mayBeMistraced(std::string_view op) { return entryOf(op).mayBeMistraced; }

std::optional<Dims> eagerOrder(std::string_view op, const CallExample &call, const Dims &shape) {
  Rule rule = entryOf(op).rule;
  if (!rule || call.operands.empty() || shape.size() < 2)
    return std::nullopt;
  return rule(call, shape);
}

bool isInOrder(const Dims &shape, const Dims &strides, const Dims &order) {
  int64_t inner = 0;
  for (int64_t dim : llvm::reverse(order))
    if (shape[dim] != 1 && std::exchange(inner, strides[dim]) >= strides[dim])
      return llvm::is_contained(shape, 0);
  return true;
}

} // namespace atenc::aten
