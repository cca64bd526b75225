#include "tools/common/GivenTensors.h"

#include "runtime/files/TensorFile.h"
#include "support/Error.h"

#include <algorithm>
#include <set>

namespace atenc::tools {

GivenTensors::GivenTensors(const std::vector<std::string> &words) {
  std::set<std::string> names;
  for (const std::string &word : words) {
    std::size_t equals = word.find('=');
    // A path may have `=` in it too.
    std::error_code ignored;
    bool isNamed = equals != std::string::npos && word.find('/') > equals &&
                   !std::filesystem::exists(word, ignored);
    std::filesystem::path path = isNamed ? word.substr(equals + 1) : word;
    runtime::NamedTensors read = runtime::readTensorFile(path);
    if (isNamed && read.size() != 1)
      fail(StatusCode::InvalidArgument, path.string(), ": expects one tensor for '",
           word.substr(0, equals), "', but there are ", read.size());
    for (auto &[name, tensor] : read) {
      isNameless_ = name.empty() && !isNamed && words.size() == 1 && read.size() == 1;
      if (isNamed || name.empty())
        name = isNamed ? word.substr(0, equals) : path.stem().string();
      if (!names.insert(name).second)
        fail(StatusCode::InvalidArgument, path.string(), ": '", name, "' is given twice");
      tensors_.emplace_back(name, tensor);
    }
  }
}

runtime::NamedTensors GivenTensors::namedAfter(const std::vector<std::string> &wanted) const {
  runtime::NamedTensors named = tensors_;
  std::set<std::string> names;
  for (auto &[name, tensor] : named) {
    bool isWanted = std::ranges::find(wanted, name) != wanted.end();
    for (std::size_t i = 0; !isWanted && i < wanted.size(); ++i) {
      isWanted = isNameless_ ? wanted.size() == 1 : name == concat("arr_", i);
      name = isWanted ? wanted[i] : name;
    }
    if (!names.insert(name).second)
      fail(StatusCode::InvalidArgument, "'", name, "' is given both by name and by position");
  }
  return named;
}

} // namespace atenc::tools
