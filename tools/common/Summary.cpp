#include "tools/common/Summary.h"

#include "runtime/base/Error.h"
#include "tools/common/CommandLine.h"
#include "tools/common/Elements.h"

#include <algorithm>
#include <cmath>

namespace atenc::tools {

static std::string statisticsOf(const Elements &elements) {
  std::int64_t count = elements.size(), lowest = -1, highest = -1, nans = 0;
  double sum = 0;
  for (std::int64_t i = 0; i < count; ++i) {
    double value = elements.real(i);
    if (std::isnan(value)) {
      ++nans;
      continue;
    }
    sum += value;
    lowest = lowest < 0 || value < elements.real(lowest) ? i : lowest;
    highest = highest < 0 || value > elements.real(highest) ? i : highest;
  }
  std::string text;
  if (nans < count)
    text = concat("  min ", elements.text(lowest), "  max ", elements.text(highest), "  mean ",
                  sum / static_cast<double>(count - nans));
  return nans ? concat(text, "  nans ", nans) : text;
}

std::string summarize(const Tensor &tensor) {
  constexpr std::int64_t shown = 6;
  Elements elements(tensor);
  if (elements.tensor().shape().empty())
    return concat(typeOf(tensor), "  ", elements.text(0));
  std::vector<std::string> first;
  for (std::int64_t i = 0; i < std::min(elements.size(), shown + 1); ++i)
    first.push_back(i < shown ? elements.text(i) : "...");
  return concat(typeOf(tensor), statisticsOf(elements), "  [", joined(first), "]");
}

} // namespace atenc::tools
