#include "lib/import/regions/Autocast.h"

#include "dialects/aten/ops/Primitives.h"
#include "lib/import/Errors.h"

using llvm::StringRef;

namespace atenc::importer {
namespace {

using aten::Expr;

/// The dtype that an op's float operands are cast to.
enum class Policy : std::uint8_t {
  Lower,
  /// Also where PyTorch passes `dtype=float32` instead, which has the same effect.
  Float32,
  /// f32 if any operand has it, or else the lower precision.
  Promote,
  /// That of the result. For ops whose arguments decide which other ops, and casts, they run.
  AsRecorded,
};

struct Row {
  /// Both are lists with spaces between. Ops have no overloads here.
  StringRef devices;
  Policy policy;
  StringRef ops;
};

constexpr std::array<Row, 13> table{{
    {"cpu cuda xpu mps", Policy::Lower,
     "addbmm addmm baddbmm bmm conv1d conv2d conv3d conv_tbc conv_transpose1d conv_transpose2d "
     "conv_transpose3d linear matmul mm prelu scaled_dot_product_attention"},
    {"cpu", Policy::Lower, "_addmm_activation _native_multi_head_attention linalg_vecdot"},
    {"cuda xpu mps", Policy::Lower,
     "_convolution addmv addr chain_matmul convolution einsum linalg_multi_dot lstm_cell mv"},
    {"cuda xpu", Policy::Lower, "gru_cell linalg_vecdot rnn_relu_cell rnn_tanh_cell"},

    {"cpu cuda xpu mps", Policy::Float32,
     "binary_cross_entropy_with_logits cdist cosine_embedding_loss hinge_embedding_loss huber_loss "
     "kl_div l1_loss margin_ranking_loss mse_loss multi_margin_loss multilabel_margin_loss "
     "nll_loss nll_loss2d nll_loss_nd poisson_nll_loss prod smooth_l1_loss soft_margin_loss "
     "triplet_margin_loss"},
    {"cpu", Policy::Float32,
     "adaptive_avg_pool3d adaptive_max_pool3d avg_pool3d binary_cross_entropy cross_entropy_loss "
     "grid_sampler grid_sampler_2d grid_sampler_3d max_pool3d max_unpool2d max_unpool3d "
     "nanquantile quantile reflection_pad1d reflection_pad2d replication_pad1d replication_pad2d "
     "replication_pad3d trace"},
    {"cuda xpu mps", Policy::Float32,
     "acos asin cosh cosine_similarity cumprod cumsum dist erfinv exp expm1 frobenius_norm "
     "group_norm layer_norm linalg_matrix_norm linalg_vector_norm log log10 log1p log2 log_softmax "
     "logsumexp native_layer_norm pdist pow reciprocal renorm rsqrt sinh softmax softplus square "
     "sum tan"},
    {"cuda xpu", Policy::Float32,
     "_upsample_bicubic2d_aa _upsample_bilinear2d_aa _upsample_nearest_exact1d "
     "_upsample_nearest_exact2d _upsample_nearest_exact3d norm rms_norm upsample_bicubic2d "
     "upsample_bilinear2d upsample_linear1d upsample_nearest1d upsample_nearest2d "
     "upsample_nearest3d upsample_trilinear3d"},
    {"mps", Policy::Float32, "batch_norm"},

    {"cpu", Policy::Promote, "cat index_copy stack"},
    {"cuda xpu mps", Policy::Promote,
     "addcdiv addcmul atan2 bilinear cross dot grid_sampler index_put scatter_add tensordot vdot"},

    {"cpu", Policy::AsRecorded, "chain_matmul einsum inner linalg_multi_dot pad tensordot"},
    {"cuda xpu mps", Policy::AsRecorded, "cross_entropy_loss inner linalg_norm"},
}};

bool lists(StringRef words, StringRef word) {
  return llvm::is_contained(llvm::split(words, ' '), word);
}

/// A plugin's device has lists of its own, so for one this goes by what PyTorch recorded.
std::optional<Policy> policyOf(StringRef op, StringRef device) {
  bool isKnown = lists(table.front().devices, device);
  for (const Row &row : table)
    if ((!isKnown || lists(row.devices, device)) && lists(row.ops, op))
      return isKnown ? row.policy : Policy::AsRecorded;
  return std::nullopt;
}

bool isEligible(const Expr &operand, StringRef device) {
  return operand && operand.device().split(':').first == device && isFloat(operand.dtype()) &&
         operand.dtype() != DType::F64;
}

} // namespace

Autocast Autocast::inside(const Node &wrapper) const {
  if (wrapper.target != "higher_order.wrap_with_autocast")
    return *this;
  const std::vector<Argument> &settings = wrapper.inputs;
  if (settings.size() < 3 || !settings[0].is(Item::Kind::String) ||
      !settings[2].is(Item::Kind::Bool))
    damaged("expects an autocast region to have a device, a dtype and a flag");
  std::string device(settings[0].items[0].literal.string());
  Autocast inner = *this;
  if (!settings[2].items[0].literal.boolean())
    inner.dtypes_.erase(device);
  else if (settings[1].is(Item::Kind::DType))
    inner.dtypes_[device] = dtypeOf(settings[1].items[0].literal);
  else
    inner.dtypes_.try_emplace(device, device == aten::hostDevice ? DType::BF16 : DType::F16);
  return inner;
}

void Autocast::castOperands(const Node &node, std::optional<DType> recorded,
                            llvm::MutableArrayRef<Expr> operands) const {
  StringRef op = node.target.split('.').second.split('.').first;
  for (const auto &[device, lower] : dtypes_) {
    std::optional<Policy> policy = policyOf(op, device);
    if (!policy)
      continue;
    auto eligible =
        llvm::make_filter_range(operands, [&](const Expr &x) { return isEligible(x, device); });
    bool hasF32 = llvm::any_of(eligible, [](const Expr &x) { return x.dtype() == DType::F32; });
    DType dtype = lower;
    if (policy == Policy::Float32 || (policy == Policy::Promote && hasF32))
      dtype = DType::F32;
    else if (policy == Policy::AsRecorded)
      dtype = recorded.value_or(lower);
    for (Expr &operand : eligible)
      if (operand.dtype() != dtype)
        operand = Expr(aten::toCopy(operand, dtype).value(), operand.name());
  }
}

} // namespace atenc::importer
