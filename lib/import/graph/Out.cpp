#include "lib/import/graph/Out.h"

#include "dialects/aten/rules/Common.h"

using llvm::StringRef;

namespace atenc::importer {
namespace {

/// Whether eager converts the op's result to the dtype of `out`. Nearly all pointwise ops do, and
/// few others.
bool convertsResult(const Node &node) {
  StringRef name = node.target.split('.').second.split('.').first;
  if (aten::findSchema(node.target)->isPointwise)
    return !llvm::is_contained(
        {"abs",         "absolute", "bitwise_not", "ceil",       "elu",         "fix",
         "float_power", "floor",    "frac",        "gelu",       "hardshrink",  "hardsigmoid",
         "heaviside",   "isneginf", "isposinf",    "leaky_relu", "log_sigmoid", "mish",
         "nan_to_num",  "neg",      "negative",    "round",      "sgn",         "sign",
         "signbit",     "silu",     "softplus",    "softshrink", "trunc",       "where"},
        name);
  return llvm::is_contained({"addr", "cat", "column_stack", "concat", "concatenate", "diff",
                             "dstack", "ger", "hstack", "kron", "logsumexp", "max", "min", "outer",
                             "row_stack", "special_logsumexp", "stack", "vstack"},
                            name);
}

} // namespace

void adoptDTypeOfOut(OpDraft &op, const aten::Expr &out) {
  StringRef name = op.schema.name.split('.').second;
  bool accumulatesInOut =
      llvm::is_contained({"sum", "nansum", "prod", "mean", "nanmean", "cumsum", "cumprod"}, name);
  if (!op.dtype() && (accumulatesInOut || isFactory(op.schema)))
    op.setDType(out.dtype());
  // These have no `dtype` parameter.
  if (llvm::is_contained({"var", "std", "logsumexp"}, name) &&
      op.operands[0].dtype() != out.dtype() && isFloat(op.operands[0].dtype()) &&
      isFloat(out.dtype()))
    op.cast(0, out.dtype());
}

aten::Expr writeToOut(const Node &node, const aten::Expr &out, const aten::Expr &result) {
  if (out.shape() != result.shape())
    aten::unsupported("an 'out' of another shape than the result");
  bool isByteFlag = result.dtype() == DType::Bool && out.dtype() == DType::U8 &&
                    (node.target.starts_with("aten.any.") || node.target.starts_with("aten.all."));
  if (out.dtype() != result.dtype() && !isByteFlag &&
      !(convertsResult(node) && aten::canCast(result.dtype(), out.dtype())))
    aten::refuse("cannot write a result of dtype ", result.dtype(), " to 'out' of dtype ",
                 out.dtype());
  mlir::Operation *copy =
      aten::Scope::current().build(*aten::findSchema("aten.copy_"), {out, result}, {});
  return aten::Expr(copy->getResult(0));
}

} // namespace atenc::importer
