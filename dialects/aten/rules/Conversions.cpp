#include "dialects/aten/rules/Conversions.h"

namespace atenc::aten {

std::optional<Dims> dimOrderOf(const std::optional<std::string> &format, std::int64_t rank) {
  if (!format || format == "preserve")
    return std::nullopt;
  Dims order = allDims(rank);
  if (format == "contiguous")
    return order;
  if (format != "channels_last" && format != "channels_last_3d")
    refuse("expects a memory format, but has '", *format, "'");
  std::int64_t expected = format == "channels_last" ? 4 : 5;
  require(rank == expected, "expects a ", expected, "-d tensor for ", *format, ", but has a ", rank,
          "-d one");
  std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  return order;
}

} // namespace atenc::aten
