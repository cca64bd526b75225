#include "tools/common/GivenTensors.h"

#include "runtime/base/Error.h"
#include "runtime/base/Text.h"
#include "runtime/formats/TensorFile.h"
#include "tools/common/CommandLine.h"

#include <algorithm>
#include <charconv>
#include <iostream>
#include <set>
#include <strings.h>
#include <utility>

namespace atenc::tools {
namespace {

/// 2 for `arr_2` with the prefix `arr_`.
std::optional<std::size_t> numberAfter(std::string_view prefix, std::string_view name) {
  if (!name.starts_with(prefix))
    return std::nullopt;
  std::size_t number = 0;
  auto [end, error] = std::from_chars(name.begin() + prefix.size(), name.end(), number);
  return end == name.end() && error == std::errc() ? std::optional(number) : std::nullopt;
}

/// NumPy gives such names to arrays that were saved without any.
std::optional<std::size_t> positionIn(std::string_view name) { return numberAfter("arr_", name); }

} // namespace

TensorSource::TensorSource(const std::string &word) : path(word) {
  std::size_t equals = word.find('=');
  // A path may have `=` in it too.
  if (std::error_code ignored; equals != std::string::npos && word.find('/') > equals &&
                               !std::filesystem::exists(word, ignored)) {
    name = word.substr(0, equals);
    path = word.substr(equals + 1);
  }
  if (path == "-")
    path = "/dev/stdin";
}

GivenTensors::GivenTensors(const std::vector<std::string> &words) {
  std::set<std::string> names;
  for (const std::string &word : words) {
    TensorSource source(word);
    runtime::InputFile file(source.path);
    runtime::StoredTensors tensors =
        runtime::withContext(source.path, [&] { return runtime::listTensorFile(file); });
    bool isAlone = tensors.size() == 1;
    if (source.name && !isAlone)
      fail(StatusCode::InvalidArgument, source.path.string(), ": expects one tensor for '",
           *source.name, "', but there are ", tensors.size());
    for (runtime::StoredTensor &tensor : tensors) {
      bool isNameless = !source.name && isAlone && (tensor.name.empty() || tensor.name == "arr_0");
      tensor.name = source.name.value_or(isNameless ? source.path.stem().string() : tensor.name);
      if (!names.insert(tensor.name).second)
        fail(StatusCode::InvalidArgument, source.path.string(), ": '", tensor.name,
             "' is given twice");
      given_.push_back({std::move(tensor), source.path, !isAlone, isNameless});
    }
  }
}

std::vector<std::optional<std::size_t>>
GivenTensors::assign(const std::vector<Wanted> &wanted) const {
  std::map<std::string_view, std::size_t> byName;
  std::vector<std::size_t> all, required;
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    byName.emplace(wanted[i].name, i);
    if (wanted[i].hasPosition)
      all.push_back(i);
    if (!wanted[i].isOptional)
      required.push_back(i);
  }
  std::set<std::string_view> givenNames;
  std::size_t positions = 0;
  for (const Given &given : given_) {
    givenNames.insert(given.stored.name);
    positions += positionIn(given.stored.name).has_value();
  }
  const std::vector<std::size_t> &byPosition = positions == all.size() ? all : required;

  auto placeOf = [&](const Given &given) -> std::optional<std::size_t> {
    const std::string &name = given.stored.name;
    if (auto found = byName.find(name); found != byName.end())
      return found->second;
    if (std::optional<std::size_t> position = positionIn(name);
        position && *position < byPosition.size())
      return byPosition[*position];
    // Export spells the names of inputs in lower case.
    for (std::size_t i = 0; i < wanted.size(); ++i)
      if (strcasecmp(name.c_str(), wanted[i].name.c_str()) == 0 &&
          !givenNames.contains(wanted[i].name))
        return i;
    if (given.isNameless && given_.size() == 1 && required.size() == 1)
      return required[0];
    return std::nullopt;
  };
  std::vector<std::optional<std::size_t>> places;
  std::ranges::transform(given_, std::back_inserter(places), placeOf);
  return places;
}

std::vector<std::optional<Tensor>> GivenTensors::match(const std::vector<Wanted> &wanted,
                                                       const std::string &noun) const {
  std::vector<std::optional<std::size_t>> places = assign(wanted);
  std::vector<const Given *> chosen(wanted.size());
  for (std::size_t i = 0; i < given_.size(); ++i)
    if (const Given *other = places[i] ? std::exchange(chosen[*places[i]], &given_[i]) : nullptr)
      fail(StatusCode::InvalidArgument, "'", wanted[*places[i]].name, "' is given both as '",
           other->stored.name, "' and as '", given_[i].stored.name, "'");

  std::vector<std::string> names, absent, spare;
  bool lacksRequired = false;
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    names.push_back(wanted[i].name);
    if (!chosen[i])
      absent.push_back(wanted[i].name);
    lacksRequired |= !chosen[i] && !wanted[i].isOptional;
  }
  for (std::size_t i = 0; i < given_.size(); ++i) {
    if (places[i])
      continue;
    const std::string &name = given_[i].stored.name;
    std::string guess = suggestion(name, absent);
    // An extra positional tensor is an error, since there is no telling which one is extra.
    bool isNumbered = positionIn(name) || numberAfter(noun + "_", name);
    if (!given_[i].mayBeSpare || isNumbered || lacksRequired || !guess.empty())
      fail(StatusCode::InvalidArgument, given_[i].path.string(), ": the model has no ", noun, " '",
           name, "'; its ", noun, "s are ", names.empty() ? "none" : joined(names), guess);
    spare.push_back(name);
  }
  if (!spare.empty())
    std::cerr << printable(concat("warning: ignores what is no ", noun,
                                  " of the model: ", joined(spare))) +
                     "\n";

  std::vector<std::optional<Tensor>> tensors(wanted.size());
  for (std::size_t i = 0; i < wanted.size(); ++i)
    if (const Given *given = chosen[i])
      tensors[i] = runtime::withContext(
          concat(given->path.string(), ": tensor '", given->stored.name, "'"), given->stored.read);
  return tensors;
}

} // namespace atenc::tools
