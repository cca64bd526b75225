// The extension `atenc._native`. python/atenc/_native.pyi documents what it exports.

#include "lib/compiler/ModelBuilder.h"
#include "lib/compiler/Tooling.h"
#include "python/native/EagerOrder.h"
#include "python/native/Ranks.h"
#include "python/native/Sessions.h"
#include "python/native/Signals.h"
#include "python/native/Weights.h"
#include "runtime/base/Error.h"
#include "runtime/exec/LoadedProgram.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

namespace nb = nanobind;

namespace atenc::python {
namespace {

PyObject *exceptionFor(StatusCode code, PyObject *unsupported) {
  switch (code) {
  case StatusCode::Unsupported:
    return unsupported;
  case StatusCode::InvalidModel:
  case StatusCode::InvalidArgument:
    return PyExc_ValueError;
  case StatusCode::Io:
    return PyExc_OSError;
  case StatusCode::OutOfMemory:
    return PyExc_MemoryError;
  default:
    return PyExc_RuntimeError;
  }
}

void translateError(const std::exception_ptr &thrown, void *unsupported) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error &error) {
    // Unlike PyErr_SetString, this tolerates a message that quotes bytes of a damaged file.
    nb::object type =
        nb::borrow(exceptionFor(error.status().code(), static_cast<PyObject *>(unsupported)));
    // A failed factorisation names its function as eager does, and callers catch eager's class.
    if (error.status().code() == StatusCode::CheckFailed &&
        error.status().message().find(": linalg.") != std::string::npos)
      type = nb::module_::import_("torch.linalg").attr("LinAlgError");
    PyErr_Format(type.ptr(), "%s", error.what());
  }
}

const runtime::Program &programOf(const Executable &executable) {
  return runtime::LoadedProgram::of(executable).program();
}

/// A variant could not share a program's state.
bool takesVariants(const runtime::Program &program) {
  return program.stateSlots.empty() && std::ranges::any_of(program.entries, mayRefuseLayouts);
}

void save(const Executable &executable, const std::filesystem::path &path) {
  orThrow(executable.save(path));
}

Executable load(const std::filesystem::path &path, bool map) {
  return orThrow(Executable::load(path, {.map = map}));
}

/// The name of a target, and that of a matmul precision.
using Settings = std::pair<std::string, std::string>;

CompileOptions optionsOf(const Settings &settings) {
  return {.target = settings.first,
          .matmulPrecision = orThrow(compiler::matmulPrecisionNamed(settings.second))};
}

Executable compileGraph(std::string_view json, const Settings &settings) {
  Executable executable = interruptibly(
      [&] { return orThrow(compile(orThrow(compiler::importGraph(json)), optionsOf(settings))); });
  if (!programOf(executable).stateSlots.empty())
    fail(StatusCode::Unsupported,
         "unsupported: a random op that has no key from PyTorch's generator");
  return executable;
}

nb::tuple compileEntries(const nb::dict &entries, const Settings &settings) {
  CompileOptions options = optionsOf(settings);
  using Graph = std::pair<std::string_view, LentWeights::Tensors>;
  std::vector<std::pair<std::string, std::variant<std::filesystem::path, Graph>>> sources;
  LentWeights lent;
  for (auto [name, source] : entries) {
    if (nb::isinstance<nb::tuple>(source))
      sources.emplace_back(nb::cast<std::string>(name),
                           Graph(nb::cast<std::string_view>(source[0]), lent.add(source[1])));
    else
      sources.emplace_back(nb::cast<std::string>(name), nb::cast<std::filesystem::path>(source));
  }
  Executable executable = interruptibly([&] {
    Model model = orThrow(guarded([&] {
      compiler::ModelBuilder builder(sources.size());
      for (const auto &[name, source] : sources) {
        if (const auto *graph = std::get_if<Graph>(&source))
          builder.addGraph(name, graph->first, graph->second);
        else
          builder.addFile(name, std::get<std::filesystem::path>(source));
      }
      return std::move(builder).finish();
    }));
    return orThrow(compiler::compileAndThen(std::move(model), options, [&](auto &program) {
      lent.copyInto(program, /*keepStorages=*/takesVariants(program));
    }));
  });
  return nb::make_tuple(std::move(executable), lent.keptStorages());
}

Executable loadSharded(const std::filesystem::path &path, nb::handle group, bool map) {
  std::shared_ptr<Communicator> ranks = communicatorOf(group);
  nb::gil_scoped_release unlocked;
  return orThrow(Executable::load(path, ranks, {.map = map}));
}

using Placements = std::vector<std::pair<std::string, nb::object>>;

Executable compileSharded(const std::function<Result<Model>()> &read,
                          const std::function<void(runtime::Program &)> &beforeLoading,
                          const Settings &settings, nb::handle group,
                          const Placements &placements) {
  CompileOptions options{.target = settings.first, .sharding = {communicatorOf(group)}};
  Status parsed = guarded([&] {
    options.matmulPrecision = optionsOf(settings).matmulPrecision;
    for (const auto &[pattern, placement] : placements)
      options.sharding.rules.push_back({pattern, placementOf(placement)});
  });
  return interruptibly([&] {
    Result<Model> model = parsed ? read() : parsed;
    orThrow(shareStatus(*options.sharding.ranks, model.status()));
    return orThrow(compiler::compileAndThen(*std::move(model), options, beforeLoading));
  });
}

Executable compileFileSharded(const std::filesystem::path &path, const Settings &settings,
                              nb::handle group, const Placements &placements) {
  return compileSharded([&] { return Model::load(path); }, [](runtime::Program &) {}, settings,
                        group, placements);
}

Executable compileExportedSharded(std::string_view json, nb::handle weights,
                                  const Settings &settings, nb::handle group,
                                  const Placements &placements) {
  LentWeights lent;
  LentWeights::Tensors tensors = lent.add(weights);
  return compileSharded([&] { return compiler::importGraph(json, tensors); },
                        [&](auto &program) { lent.copyInto(program, /*keepStorages=*/false); },
                        settings, group, placements);
}

void refuseCompile(nb::handle group, const std::string &message, bool isUnsupported) {
  StatusCode code = isUnsupported ? StatusCode::Unsupported : StatusCode::InvalidArgument;
  Status shared = shareStatus(*communicatorOf(group), {code, message});
  // Ranks try again after an unsupported feature, so all must see one or none.
  if ((shared.code() == StatusCode::Unsupported) != isUnsupported)
    orThrow(shared);
}

void checkGraph(std::string_view json, const std::string &target) {
  interruptibly([&] {
    Model model = orThrow(compiler::importGraph(json));
    return orThrow(compiler::emitStage(model, "aten", {.target = target}));
  });
}

void define(nb::module_ &module) {
  PyObject *unsupported = PyErr_NewExceptionWithDoc(
      "atenc.UnsupportedError", "The program is valid, but needs a feature that atenc lacks.",
      PyExc_NotImplementedError, nullptr);
  if (!unsupported)
    throw nb::python_error();
  module.attr("UnsupportedError") = nb::handle(unsupported);
  nb::register_exception_translator(translateError, unsupported);
  // Dynamo's caches hold compiled programs until the process ends.
  nb::set_leak_warnings(false);

  nb::call_guard<nb::gil_scoped_release> unlocked;
  nb::class_<Executable>(module, "Executable")
      .def("save", save, unlocked)
      .def("session",
           [](const Executable &self, std::uint64_t seed) { return orThrow(self.session(seed)); })
      .def_prop_ro(
          "own_session",
          [](const Executable &self) { return runtime::LoadedProgram::of(self).ownSession(); })
      .def_prop_ro("entries", entriesOf)
      .def_prop_ro("takes_variants",
                   [](const Executable &self) { return takesVariants(programOf(self)); })
      .def_prop_ro("has_state",
                   [](const Executable &self) { return !programOf(self).stateSlots.empty(); })
      .def_prop_ro("warnings", &Executable::warnings)
      .def_prop_ro("target", [](const Executable &self) { return programOf(self).target; });
  defineSessions(module);

  module.def("load", load, nb::arg(), nb::arg() = false, unlocked);
  module.def("compile_entries", compileEntries);
  module.def("load_sharded", loadSharded);
  module.def("compile_file_sharded", compileFileSharded);
  module.def("compile_exported_sharded", compileExportedSharded);
  module.def("refuse_compile", refuseCompile);
  module.def("compile_graph", compileGraph);
  module.def("check_graph", checkGraph);
  module.def("has_op", compiler::hasOp);
  defineEagerOrder(module);
}

} // namespace
} // namespace atenc::python

// NOLINTNEXTLINE(readability-identifier-naming)
NB_MODULE(_native, module) { atenc::python::define(module); }
