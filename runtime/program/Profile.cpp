#include "runtime/program/Profile.h"

#include "runtime/base/Error.h"
#include "runtime/base/Text.h"

namespace atenc::runtime {

std::string labelOf(const Origin &origin) {
  std::string_view source = origin.source;
  for (std::string_view folder : {"/site-packages/", "/dist-packages/"})
    if (std::size_t at = source.rfind(folder); at != std::string_view::npos)
      source.remove_prefix(at + folder.size());
  return printable(
      concat(origin.op.empty() ? "(unnamed)" : origin.op, source.empty() ? "" : "  ", source));
}

std::int64_t valueWithoutData(const EntryPoint &entry, const Bind &bind) {
  if (Range range = bind.symbol.range(); range.min == range.max || bind.trims)
    return range.max;
  const std::string &name = bind.symbol.atom()->name;
  for (const Step &step : entry.steps) {
    const auto *guard = std::get_if<Guard>(&step);
    const Atom *test = guard ? guard->condition.atom() : nullptr;
    if (!test || test->kind != Atom::Kind::Equal)
      continue;
    SymInt difference = test->lhs - test->rhs, rest = difference.substitute(name, 0);
    SymInt factor = difference.strideOf(name).value_or(0);
    if (rest.isConstant() && factor.isTrue())
      return -rest.offset() / factor.offset();
  }
  fail(StatusCode::InvalidArgument, "cannot estimate without data, on which the size or condition ",
       name, " depends; --profile gives the estimate of a run with data");
}

} // namespace atenc::runtime
