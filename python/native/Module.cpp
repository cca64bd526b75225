// The extension `atenc._native`. python/atenc/_native.pyi documents what it exports.

#include "lib/compiler/Tooling.h"
#include "python/native/DLPack.h"
#include "python/native/EagerOrder.h"
#include "python/native/Ranks.h"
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
    PyErr_Format(exceptionFor(error.status().code(), static_cast<PyObject *>(unsupported)), "%s",
                 error.what());
  }
}

const runtime::Program &programOf(const Executable &executable) {
  return runtime::LoadedProgram::of(executable).program();
}

/// The position of the input that `output` is, if it is one.
std::optional<std::size_t> inputBehind(const runtime::Program &program,
                                       const runtime::Output &output) {
  const auto *buffer = std::get_if<runtime::InputBuffer>(&program.buffers[output.buffer]);
  return buffer && !output.isNumber ? std::optional(buffer->input) : std::nullopt;
}

template <typename Number>
Tensor tensorOf(Number number, DType dtype) {
  Tensor tensor = orThrow(Tensor::empty(dtype, {}));
  *tensor.data<Number>() = number;
  return tensor;
}

Tensor toTensor(nb::handle value, const runtime::Input &input) {
  PyObject *object = value.ptr();
  if (PyCapsule_CheckExact(object))
    return borrowCapsule(value, input.name);
  if (PyBool_Check(object))
    return tensorOf(object == Py_True, DType::Bool);
  if (PyFloat_Check(object))
    return tensorOf(PyFloat_AsDouble(object), DType::F64);
  if (!PyLong_Check(object))
    throw nb::type_error(concat("expects input '", input.name,
                                "' to be a tensor or a number, but it is of type ",
                                Py_TYPE(object)->tp_name)
                             .c_str());
  std::int64_t integer = 0;
  if (!nb::try_cast(value, integer))
    fail(StatusCode::InvalidArgument, "expects input '", input.name,
         "' to fit in 64 bits, but it is ", nb::str(value).c_str());
  return input.dtype == DType::F64 ? tensorOf(static_cast<double>(integer), DType::F64)
                                   : tensorOf(integer, DType::I64);
}

nb::object toNumber(const Tensor &tensor) {
  assert(tensor.memory() == Memory::Host);
  switch (tensor.dtype()) {
  case DType::Bool:
    return nb::bool_(*tensor.data<std::uint8_t>() != 0);
  case DType::I64:
    return nb::int_(*tensor.data<std::int64_t>());
  case DType::F64:
    return nb::float_(*tensor.data<double>());
  default:
    fail(StatusCode::InvalidModel, "expects a number to be bool, i64 or f64, but it is ",
         nameOf(tensor.dtype()));
  }
}

nb::list run(const Executable &executable, const nb::list &values, int threads,
             std::uintptr_t stream) {
  const runtime::Program &program = programOf(executable);
  if (values.size() != program.inputs.size())
    throw nb::type_error(concat("expects ", program.inputs.size(),
                                program.inputs.size() == 1 ? " input" : " inputs", ", but got ",
                                values.size())
                             .c_str());
  std::vector<Tensor> inputs;
  inputs.reserve(values.size());
  for (nb::handle value : values)
    inputs.push_back(toTensor(value, program.inputs[inputs.size()]));

  std::vector<Tensor> outputs = interruptibly([&] {
    // `Executable::run` would refuse storage offsets, which the caller has checked.
    return orThrow(guarded([&] {
      return runtime::LoadedProgram::of(executable)
          .run(inputs, {.threads = threads, .cudaStream = reinterpret_cast<void *>(stream)});
    }));
  });

  nb::list results;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const runtime::Output &output = program.outputs[i];
    if (output.isNumber)
      results.append(toNumber(outputs[i]));
    else if (inputBehind(program, output))
      results.append(nb::none());
    else
      results.append(intoCapsule(std::move(outputs[i])));
  }
  return results;
}

std::vector<std::optional<std::size_t>> returnedInputs(const Executable &executable) {
  const runtime::Program &program = programOf(executable);
  std::vector<std::optional<std::size_t>> positions;
  for (const runtime::Output &output : program.outputs)
    positions.push_back(inputBehind(program, output));
  return positions;
}

std::vector<std::size_t> mutatedInputs(const Executable &executable) {
  std::vector<std::size_t> positions;
  for (std::size_t i = 0; i < executable.inputs().size(); ++i)
    if (executable.inputs()[i].mutated)
      positions.push_back(i);
  return positions;
}

nb::list storageOffsets(const Executable &executable) {
  const std::vector<runtime::Input> &inputs = programOf(executable).inputs;
  nb::list offsets;
  for (std::size_t i = 0; i < inputs.size(); ++i)
    if (const std::optional<SymInt> &offset = inputs[i].storageOffset)
      offsets.append(nb::make_tuple(i, inputs[i].name, offset->constant()));
  return offsets;
}

bool mayRefuseLayouts(const runtime::Program &program) {
  return std::ranges::any_of(program.inputs, [](const runtime::Input &input) {
    return input.mutated || input.needsExactStrides || input.storageOffset;
  });
}

bool hasState(const runtime::Program &program) {
  return std::ranges::any_of(program.constants, &runtime::Constant::isState);
}

/// A variant could not share a program's state.
bool takesVariants(const runtime::Program &program) {
  return mayRefuseLayouts(program) && !hasState(program);
}

void save(const Executable &executable, const std::filesystem::path &path) {
  orThrow(executable.save(path));
}

Executable load(const std::filesystem::path &path, bool map) {
  return orThrow(Executable::load(path, {.map = map}));
}

Executable compileFile(const std::filesystem::path &path, const std::string &target) {
  return interruptibly(
      [&] { return orThrow(compile(orThrow(Model::load(path)), {.target = target})); });
}

Executable compileGraph(std::string_view json, const std::string &target) {
  return interruptibly(
      [&] { return orThrow(compile(orThrow(compiler::importGraph(json)), {.target = target})); });
}

nb::tuple compileExported(std::string_view json, nb::handle weights, const std::string &target) {
  LentWeights lent(weights);
  Executable executable = interruptibly([&] {
    Model model = orThrow(compiler::importGraph(json, lent.tensors()));
    return orThrow(
        compiler::compileAndThen(std::move(model), {.target = target}, [&](auto &program) {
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
                          const std::string &target, nb::handle group,
                          const Placements &placements) {
  CompileOptions options{.target = target, .sharding = {communicatorOf(group)}};
  Status parsed = guarded([&] {
    for (const auto &[pattern, placement] : placements)
      options.sharding.rules.push_back({pattern, placementOf(placement)});
  });
  return interruptibly([&] {
    Result<Model> model = parsed ? read() : parsed;
    orThrow(shareStatus(*options.sharding.ranks, model.status()));
    return orThrow(compiler::compileAndThen(*std::move(model), options, beforeLoading));
  });
}

Executable compileFileSharded(const std::filesystem::path &path, const std::string &target,
                              nb::handle group, const Placements &placements) {
  return compileSharded([&] { return Model::load(path); }, [](runtime::Program &) {}, target, group,
                        placements);
}

Executable compileExportedSharded(std::string_view json, nb::handle weights,
                                  const std::string &target, nb::handle group,
                                  const Placements &placements) {
  LentWeights lent(weights);
  return compileSharded([&] { return compiler::importGraph(json, lent.tensors()); },
                        [&](auto &program) { lent.copyInto(program, /*keepStorages=*/false); },
                        target, group, placements);
}

void refuseCompile(nb::handle group, const std::string &message, bool isUnsupported) {
  StatusCode code = isUnsupported ? StatusCode::Unsupported : StatusCode::InvalidArgument;
  Status shared = shareStatus(*communicatorOf(group), {code, message});
  // Ranks try again after an unsupported feature, so all must see one or none.
  if ((shared.code() == StatusCode::Unsupported) != isUnsupported)
    orThrow(shared);
}

void refuseRun(const Executable &executable, const std::string &message) {
  (void)guarded([&] {
    runtime::LoadedProgram::of(executable)
        .run({}, {}, nullptr, {StatusCode::InvalidArgument, message});
  });
}

nb::list partsOf(const Executable &executable, bool ofInputs) {
  const runtime::Mesh &mesh = programOf(executable).mesh;
  const std::vector<runtime::Part> &parts = ofInputs ? mesh.inputs : mesh.outputs;
  nb::list list;
  for (std::size_t i = 0; i < parts.size(); ++i)
    list.append(nb::make_tuple((ofInputs ? executable.inputs() : executable.outputs())[i].name,
                               spell(parts[i].placement), parts[i].wholeSize.constant()));
  return list;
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
      .def("run", run)
      .def("refuse_run", refuseRun, unlocked)
      .def("save", save, unlocked)
      .def_prop_ro("input_parts", [](const Executable &self) { return partsOf(self, true); })
      .def_prop_ro("output_parts", [](const Executable &self) { return partsOf(self, false); })
      .def_prop_ro("returned_inputs", returnedInputs)
      .def_prop_ro("mutated_inputs", mutatedInputs)
      .def_prop_ro("storage_offsets", storageOffsets)
      .def_prop_ro("takes_variants",
                   [](const Executable &self) { return takesVariants(programOf(self)); })
      .def_prop_ro("has_state", [](const Executable &self) { return hasState(programOf(self)); })
      .def_prop_ro("warnings", &Executable::warnings)
      .def_prop_ro("target", [](const Executable &self) { return programOf(self).target; })
      .def_prop_ro("call_signature",
                   [](const Executable &self) { return programOf(self).callSignature; });
  module.def("load", load, nb::arg(), nb::arg() = false, unlocked);
  module.def("compile_file", compileFile);
  module.def("compile_exported", compileExported);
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
