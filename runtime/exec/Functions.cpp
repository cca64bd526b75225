#include "runtime/exec/Functions.h"

#include "runtime/base/Error.h"
#include "runtime/base/Safepoints.h"

#include <map>
#include <mutex>
#include <set>

namespace atenc {
namespace runtime {
namespace {

struct Registry {
  std::mutex mutex;
  std::map<std::string, std::shared_ptr<const Function>> functions;
};

Registry &registry() {
  // Never destroyed, since a function may hold what its own library has destroyed by then.
  static auto *instance = new Registry;
  return *instance;
}

void addMissing(const std::vector<Step> &steps, std::set<std::string> &missing) {
  for (const Step &step : steps) {
    if (const auto *call = std::get_if<FunctionCall>(&step);
        call && !findFunction(call->function)) {
      missing.insert(call->function);
    } else if (const auto *branch = std::get_if<Branch>(&step)) {
      addMissing(branch->ifTrue, missing);
      addMissing(branch->ifFalse, missing);
    } else if (const auto *loop = std::get_if<Loop>(&step)) {
      addMissing(loop->test, missing);
      addMissing(loop->body, missing);
    }
  }
}

} // namespace

std::shared_ptr<const Function> findFunction(const std::string &name) {
  DelayFork delay;
  std::scoped_lock lock(registry().mutex);
  auto found = registry().functions.find(name);
  return found == registry().functions.end() ? nullptr : found->second;
}

std::string missingFunctionsOf(const Program &program) {
  std::set<std::string> missing;
  for (const EntryPoint &entry : program.entries)
    addMissing(entry.steps, missing);
  std::string names;
  for (const std::string &name : missing)
    names += (names.empty() ? "" : ", ") + name;
  return names;
}

void expectFunctions(const Program &program) {
  if (std::string missing = missingFunctionsOf(program); !missing.empty())
    fail(StatusCode::Unsupported, "the program calls custom ops that are not registered: ", missing,
         "; register them before it loads, or pass a library of them to --plugin");
}

} // namespace runtime

Status registerFunction(const std::string &name, Function function) {
  return guarded([&] {
    if (name.find("::") == std::string::npos || !function)
      fail(StatusCode::InvalidArgument,
           "expects a function and a name such as mylib::scale, but has '", name, "'");
    auto owned = std::make_shared<const Function>(std::move(function));
    runtime::DelayFork delay;
    std::scoped_lock lock(runtime::registry().mutex);
    runtime::registry().functions[name].swap(owned);
  });
}

} // namespace atenc
