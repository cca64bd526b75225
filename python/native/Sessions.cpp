#include "python/native/Sessions.h"

#include "python/native/DLPack.h"
#include "python/native/Ranks.h"
#include "python/native/Signals.h"
#include "runtime/base/Error.h"
#include "runtime/exec/LoadedProgram.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

namespace nb = nanobind;

namespace atenc::python {
namespace {

struct Entry {
  Executable executable;
  std::size_t position = 0;

  const runtime::EntryPoint &plan() const {
    return runtime::LoadedProgram::of(executable).program().entries[position];
  }
  const EntrySpec &spec() const { return executable.entries()[position]; }
};

/// The position of the input that `output` is, if it is one.
std::optional<std::size_t> inputBehind(const runtime::EntryPoint &entry,
                                       const runtime::Output &output) {
  const auto *buffer = std::get_if<runtime::InputBuffer>(&entry.buffers[output.buffer]);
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

nb::list run(const Entry &self, const Session &session, const nb::list &values, int threads,
             std::uintptr_t stream) {
  const runtime::EntryPoint &entry = self.plan();
  if (values.size() != entry.inputs.size())
    throw nb::type_error(concat("expects ", entry.inputs.size(),
                                entry.inputs.size() == 1 ? " input" : " inputs", ", but got ",
                                values.size())
                             .c_str());
  std::vector<Tensor> inputs;
  inputs.reserve(values.size());
  for (nb::handle value : values)
    inputs.push_back(toTensor(value, entry.inputs[inputs.size()]));

  std::vector<Tensor> outputs = interruptibly([&] {
    // `Session::run` would refuse storage offsets, which the caller has checked.
    return orThrow(guarded([&] {
      return runtime::LoadedProgram::run(
          session, self.position,
          {inputs, {.threads = threads, .cudaStream = reinterpret_cast<void *>(stream)}});
    }));
  });

  nb::list results;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const runtime::Output &output = entry.outputs[i];
    if (output.isNumber)
      results.append(toNumber(outputs[i]));
    else if (inputBehind(entry, output))
      results.append(nb::none());
    else
      results.append(intoCapsule(std::move(outputs[i])));
  }
  return results;
}

std::vector<std::optional<std::size_t>> returnedInputs(const Entry &self) {
  const runtime::EntryPoint &entry = self.plan();
  std::vector<std::optional<std::size_t>> positions;
  for (const runtime::Output &output : entry.outputs)
    positions.push_back(inputBehind(entry, output));
  return positions;
}

std::vector<std::size_t> mutatedInputs(const Entry &self) {
  std::vector<std::size_t> positions;
  for (std::size_t i = 0; i < self.spec().inputs.size(); ++i)
    if (self.spec().inputs[i].mutated)
      positions.push_back(i);
  return positions;
}

nb::list storageOffsets(const Entry &self) {
  const std::vector<runtime::Input> &inputs = self.plan().inputs;
  nb::list offsets;
  for (std::size_t i = 0; i < inputs.size(); ++i)
    if (const std::optional<SymInt> &offset = inputs[i].storageOffset)
      offsets.append(nb::make_tuple(i, inputs[i].name, offset->constant()));
  return offsets;
}

void refuseRun(const Entry &self, const std::string &message) {
  (void)guarded([&] {
    runtime::LoadedProgram::run(runtime::LoadedProgram::of(self.executable).ownSession(),
                                self.position, {.refusal = {StatusCode::InvalidArgument, message}});
  });
}

nb::list partsOf(const Entry &self, bool ofInputs) {
  const runtime::Mesh &mesh = self.plan().mesh;
  const std::vector<runtime::Part> &parts = ofInputs ? mesh.inputs : mesh.outputs;
  nb::list list;
  for (std::size_t i = 0; i < parts.size(); ++i)
    list.append(nb::make_tuple((ofInputs ? self.spec().inputs : self.spec().outputs)[i].name,
                               spell(parts[i].placement), parts[i].wholeSize.constant()));
  return list;
}

nb::dict stateOf(const Session &session) {
  nb::dict capsules;
  for (auto &[name, tensor] : interruptibly([&] { return orThrow(session.state()); }))
    capsules[nb::cast(name)] = intoCapsule(std::move(tensor));
  return capsules;
}

void loadState(Session &session, const nb::dict &capsules) {
  State state;
  for (auto [key, capsule] : capsules) {
    auto name = nb::cast<std::string>(key);
    state.emplace(name, borrowCapsule(capsule, name));
  }
  interruptibly([&] { orThrow(session.loadState(state)); });
}

} // namespace

bool mayRefuseLayouts(const runtime::EntryPoint &entry) {
  return std::ranges::any_of(entry.inputs, [](const runtime::Input &input) {
    return input.mutated || input.needsExactStrides || input.storageOffset;
  });
}

nb::list entriesOf(const Executable &executable) {
  nb::list entries;
  for (std::size_t position = 0; position < executable.entries().size(); ++position)
    entries.append(Entry{executable, position});
  return entries;
}

void defineSessions(nb::module_ &module) {
  nb::class_<Session>(module, "Session")
      .def("fork",
           [](const Session &self) { return interruptibly([&] { return orThrow(self.fork()); }); })
      .def("reset", [](Session &self) { interruptibly([&] { orThrow(self.reset()); }); })
      .def("state", stateOf)
      .def("load_state", loadState);
  nb::class_<Entry>(module, "Entry")
      .def("run", run)
      .def("refuse_run", refuseRun, nb::call_guard<nb::gil_scoped_release>())
      .def_prop_ro("name", [](const Entry &self) { return self.spec().name; })
      .def_prop_ro("input_parts", [](const Entry &self) { return partsOf(self, true); })
      .def_prop_ro("output_parts", [](const Entry &self) { return partsOf(self, false); })
      .def_prop_ro("returned_inputs", returnedInputs)
      .def_prop_ro("mutated_inputs", mutatedInputs)
      .def_prop_ro("storage_offsets", storageOffsets)
      .def_prop_ro("may_refuse_layouts",
                   [](const Entry &self) { return mayRefuseLayouts(self.plan()); })
      .def_prop_ro("call_signature", [](const Entry &self) { return self.plan().callSignature; });
}

} // namespace atenc::python
