#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

/// How eager's CPU kernels lay out their results. PyTorch traces with meta functions, which give
/// other strides for some ops, so the strides in a graph cannot be taken on trust.
/// test/e2e/layout_suite.py checks these rules against eager. No MLIR type appears.
namespace atenc::aten {

/// A tensor operand, with example values for its symbolic sizes.
struct OperandExample {
  /// The name of the operand's parameter.
  std::string name;
  std::vector<std::int64_t> shape, strides;
  /// Such as "f32".
  std::string dtype;
  /// Its position, if the parameter is a list.
  std::int64_t position = 0;
};

/// The arguments of an op that can affect the layout of its results.
struct CallExample {
  /// In the order of the parameters, without numbers and Nones.
  std::vector<OperandExample> operands;
  /// The ints and lists of ints, by parameter.
  std::map<std::string, std::vector<std::int64_t>> integers;
  /// The strings, by parameter. The rules are for a call that states no memory format.
  std::map<std::string, std::string> strings;
};

/// Whether PyTorch's tracing may give the results of an op such as `aten.roll.default` other
/// strides than eager does, even where it has the right ones for the operands.
bool mayBeMistraced(std::string_view op);

/// The dimension order of a result of `shape`, outermost in memory first. Nullopt if there is no
/// rule, as for the many ops that are traced correctly and whose layout no operand affects.
std::optional<std::vector<std::int64_t>> eagerOrder(std::string_view op, const CallExample &call,
                                                    const std::vector<std::int64_t> &shape);

/// Whether a tensor's dimensions lie in `order`, apart from those of size 1.
bool isInOrder(const std::vector<std::int64_t> &shape, const std::vector<std::int64_t> &strides,
               const std::vector<std::int64_t> &order);

} // namespace atenc::aten
