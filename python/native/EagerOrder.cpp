#include "python/native/EagerOrder.h"

#include "passes/functionalize/EagerOrder.h"

#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

namespace atenc::python {

using Sizes = std::vector<std::int64_t>;
using Operand = std::tuple<std::string, Sizes, Sizes, std::string, std::int64_t>;

static std::optional<Sizes> correctedOrder(std::string_view op,
                                           const std::vector<Operand> &operands,
                                           std::map<std::string, Sizes> integers,
                                           const Sizes &shape, const Sizes &strides) {
  aten::CallExample call{.integers = std::move(integers)};
  for (const auto &operand : operands)
    call.operands.push_back(std::make_from_tuple<aten::OperandExample>(operand));
  std::optional<Sizes> order = aten::eagerOrder(op, call, shape);
  return order && !aten::isInOrder(shape, strides, *order) ? order : std::nullopt;
}

void defineEagerOrder(nanobind::module_ &module) {
  module.def("may_be_mistraced", aten::mayBeMistraced);
  module.def("corrected_order", correctedOrder);
}

} // namespace atenc::python
