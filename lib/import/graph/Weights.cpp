#include "lib/import/graph/Weights.h"

#include "dialects/aten/ops/Primitives.h"
#include "lib/import/Errors.h"
#include "runtime/base/Overlap.h"
#include "runtime/base/Safepoints.h"
#include "runtime/base/StoredDType.h"

namespace atenc::importer {
namespace {

using aten::Expr;

Shape shapeOf(const std::vector<std::int64_t> &values) { return {values.begin(), values.end()}; }

double halfOf(const Tensor &tensor, const llvm::fltSemantics &format) {
  return llvm::APFloat(format, llvm::APInt(16, *tensor.data<std::uint16_t>())).convertToDouble();
}

aten::Scalar firstElementOf(const Tensor &tensor) {
  switch (tensor.dtype()) {
  case DType::Bool:
    return *tensor.data<std::uint8_t>() != 0;
  case DType::U8:
    return *tensor.data<std::uint8_t>();
  case DType::I8:
    return *tensor.data<std::int8_t>();
  case DType::I16:
    return *tensor.data<std::int16_t>();
  case DType::I32:
    return *tensor.data<std::int32_t>();
  case DType::I64:
    return *tensor.data<std::int64_t>();
  case DType::F16:
    return halfOf(tensor, llvm::APFloat::IEEEhalf());
  case DType::BF16:
    return halfOf(tensor, llvm::APFloat::BFloat());
  case DType::F32:
    return static_cast<double>(*tensor.data<float>());
  default:
    return *tensor.data<double>();
  }
}

/// Assumes that both tensors start at the same address.
bool isSameView(const Tensor &lhs, const Tensor &rhs) {
  return lhs.dtype() == rhs.dtype() && lhs.shape() == rhs.shape() && lhs.strides() == rhs.strides();
}

mlir::Value tie(mlir::Value weight, std::string_view key) {
  using Keys = std::vector<std::string>;
  mlir::Operation *op = weight.getDefiningOp();
  Keys keys = aten::Codec<Keys>::read(op->getAttr(aten::attr::tied)).value_or(Keys());
  keys.emplace_back(key);
  op->setAttr(aten::attr::tied, aten::encode(op->getContext(), keys));
  return weight;
}

void replaceWithNumber(mlir::Value weight, const Tensor &data, aten::FunctionState &state) {
  mlir::OpBuilder builder(weight.getDefiningOp());
  aten::Scope scope(builder, weight.getLoc(), state);
  weight.replaceAllUsesWith(
      aten::toCopy(firstElementOf(data), data.dtype(), aten::hostDevice.str()).value());
}

} // namespace

mlir::Value baseOf(mlir::Value value) {
  while (mlir::Operation *op = value.getDefiningOp()) {
    if (!aten::schemaOf(op))
      break;
    const aten::OpSchema &schema = *aten::schemaOf(op);
    if (!schema.isView && !schema.isInPlace())
      break;
    // For an op on a list, such as `meshgrid`, result i is a view of operand i.
    bool takesList = schema.parameters.front().kind == aten::Parameter::Kind::Tensors;
    value = op->getOperand(takesList ? llvm::cast<mlir::OpResult>(value).getResultNumber() : 0);
  }
  return value;
}

Expr WeightImporter::import(const InputSpec &spec, Json type) {
  runtime::safepoint();
  DType dtype = storedDTypeOf(type["dtype"]);
  Shape shape = symbols_.shapeOf(type["sizes"]);
  std::optional<Tensor> data = find_(spec.name, /*mayRead=*/true);
  if (data && (data->dtype() != dtype || shapeOf(data->shape()) != shape))
    damaged("the graph expects ", dtype, shape, ", but the archive holds ", data->dtype(),
            shapeOf(data->shape()));
  Shape strides = data ? shapeOf(data->strides()) : symbols_.shapeOf(type["strides"]);
  std::string device = deviceOf(type["device"]);

  auto [first, last] = byAddress_.equal_range(data ? data->data() : nullptr);
  for (auto [address, position] : llvm::make_range(first, last)) {
    const Weight &other = weights_[position];
    if (data && isSameView(other.data, *data) && Expr(other.value).device() == device)
      return tie(other.value, spec.name);
  }
  Expr weight = aten::weight(std::string(spec.name), shape, dtype, device,
                             isRowMajor(shape, strides) ? std::nullopt : std::optional(strides));
  if (std::int64_t offset = storageOffsetOf(type))
    weight.value().getDefiningOp()->setAttr(aten::attr::storageOffset,
                                            aten::encode(weight.value().getContext(), offset));
  if (data) {
    byAddress_.emplace(data->data(), weights_.size());
    weights_.push_back({spec, weight.value(), *data});
  }
  return weight;
}

void WeightImporter::keepNameIfTied(const InputSpec &spec) {
  // Nothing that is wrong with an unused weight matters.
  auto read = guarded([&] { return find_(spec.name, /*mayRead=*/false); });
  std::optional<Tensor> data = read ? *read : std::nullopt;
  if (!data)
    return;
  auto [first, last] = byAddress_.equal_range(data->data());
  for (auto [address, position] : llvm::make_range(first, last))
    if (isSameView(weights_[position].data, *data))
      tie(weights_[position].value, spec.name);
}

Weights WeightImporter::finish(mlir::Block &body, aten::FunctionState &state, bool shared) {
  llvm::DenseSet<mlir::Value> mutated;
  for (mlir::Operation &op : body)
    if (const aten::OpSchema *schema = aten::schemaOf(&op); schema && schema->isInPlace())
      mutated.insert(baseOf(op.getOperand(0)));
  std::erase_if(weights_, [](const Weight &weight) { return weight.value.use_empty(); });
  for (const Weight &weight : weights_)
    if (mutated.contains(weight.value))
      expectNoOverlap(weight);

  Weights data;
  for (const Weight &weight : weights_) {
    if (!shared && weight.spec.kind == InputSpec::Kind::Constant && weight.data.shape().empty() &&
        storedDType(weight.data.dtype()) == weight.data.dtype() &&
        Expr(weight.value).device() == aten::hostDevice && !mutated.contains(weight.value))
      replaceWithNumber(weight.value, weight.data, state);
    else if (!data.emplace(weight.spec.name, weight.data).second)
      damaged("two weights are named '", weight.spec.name, "'");
  }
  for (aten::WeightOp op : llvm::make_early_inc_range(body.getOps<aten::WeightOp>()))
    if (op->use_empty())
      op.erase();
  return data;
}

void WeightImporter::expectNoOverlap(const Weight &mutated) const {
  for (const Weight &other : weights_)
    if (&other != &mutated && runtime::mayShareElements(mutated.data, other.data))
      aten::unsupported("writing to the weight '", mutated.spec.name,
                        "', which shares memory with '", other.spec.name, "'");
}

} // namespace atenc::importer
