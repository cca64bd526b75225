// Reads integer arithmetic on iotas as expressions, so that gathers of them become index maps.

#include "dialects/aten/ElementIndices.h"
#include "dialects/aten/Roles.h"
#include "dialects/aten/ops/Primitives.h"
#include "runtime/base/Error.h"

using namespace mlir;

namespace atenc::aten {
namespace {

using Function = std::optional<SymInt> (*)(Operation *op, const Shape &in);

template <SymInt (*Binary)(const SymInt &, const SymInt &)>
std::optional<SymInt> binary(Operation *, const Shape &in) {
  return Binary(in[0], in[1]);
}

/// Whether rounding towards zero is rounding down.
bool isNatural(const Shape &in) { return ge(in[0], 0).isTrue() && gt(in[1], 0).isTrue(); }

std::optional<SymInt> quotient(Operation *op, const Shape &in) {
  bool roundsDown = decode<std::string>(op->getAttr("rounding_mode")) == "floor";
  bool isFloorDiv = isNatural(in) || (roundsDown && gt(in[1], 0).isTrue());
  return isFloorDiv ? std::optional(floorDiv(in[0], in[1])) : std::nullopt;
}

const llvm::StringMap<Function> &integerFunctions() {
  static const llvm::StringMap<Function> table{
      {"add", binary<operator+ >},
      {"sub", binary<operator- >},
      {"mul", binary<operator*>},
      {"minimum", binary<min>},
      {"maximum", binary<max>},
      {"div", quotient},
      {"fmod",
       [](Operation *, const Shape &in) {
         return isNatural(in) ? std::optional(mod(in[0], in[1])) : std::nullopt;
       }},
      {"neg", [](Operation *, const Shape &in) { return std::optional(-in[0]); }},
      {"abs", [](Operation *, const Shape &in) { return std::optional(max(in[0], -in[0])); }},
      {"where",
       [](Operation *, const Shape &in) { return std::optional(choose(in[0], in[1], in[2])); }},
      {"_to_copy", [](Operation *, const Shape &in) { return std::optional(in[0]); }},
  };
  return table;
}

const llvm::StringMap<Function> &conditionFunctions() {
  static const llvm::StringMap<Function> table{
      {"eq", binary<atenc::eq>},
      {"ne", binary<atenc::ne>},
      {"lt", binary<atenc::lt>},
      {"le", binary<atenc::le>},
      {"gt", binary<atenc::gt>},
      {"ge", binary<atenc::ge>},
      {"bitwise_and", binary<both>},
      {"bitwise_or", binary<either>},
      {"bitwise_not", [](Operation *, const Shape &in) { return std::optional(negate(in[0])); }},
  };
  return table;
}

class Reader {
public:
  std::optional<SymInt> read(Value tensor, const Shape &index) {
    Operation *op = tensor.getDefiningOp();
    DType dtype = Expr(tensor).dtype();
    if (!op || --budget_ < 0 || (dtype != DType::I64 && dtype != DType::Bool))
      return std::nullopt;
    if (isa<PrimIotaOp>(op))
      return index[0];
    if (auto number = dyn_cast<NumberOp>(op))
      return number.getValue().asInteger();
    if (roleOf(op) == Role::View)
      return read(op->getOperand(0), indexThroughView(op, index));

    const auto &functions = dtype == DType::Bool ? conditionFunctions() : integerFunctions();
    Function function = functions.lookup(op->getName().stripDialect());
    if (!function || roleOf(op) != Role::Pointwise)
      return std::nullopt;
    Shape in;
    for (Value operand : op->getOperands()) {
      std::optional<SymInt> element = read(operand, broadcastIndex(operand, index));
      if (!element)
        return std::nullopt;
      in.push_back(*element);
    }
    return function(op, in);
  }

private:
  /// Shared operands are read again for each use, which could take exponential time.
  int budget_ = 500;
};

} // namespace

std::optional<SymInt> symbolicElement(Value tensor, const Shape &index) {
  // What overflows or grows too large as an expression is computed as data instead.
  auto element = guarded([&] { return Reader().read(tensor, index); });
  return element ? *element : std::nullopt;
}

} // namespace atenc::aten
