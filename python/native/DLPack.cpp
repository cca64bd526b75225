#include "python/native/DLPack.h"

#include "runtime/base/Error.h"
#include "runtime/base/StoredDType.h"

#include <nanobind/ndarray.h>

namespace atenc::python {
namespace {

namespace dlpack = nanobind::dlpack;

/// A consumer renames the capsule when it takes over the tensor.
constexpr const char *unconsumed = "dltensor";

/// DLPack's `DLManagedTensor`.
struct ManagedTensor {
  dlpack::dltensor tensor;
  void *context = nullptr;
  void (*deleter)(ManagedTensor *) = nullptr;
};

struct ExportedTensor {
  ManagedTensor managed;
  Tensor tensor;
};

dlpack::dtype toDLPack(DType dtype) {
  using enum dlpack::dtype_code;
  dlpack::dtype_code code = dtype == DType::Bool                          ? Bool
                            : dtype == DType::U8 || isWideUnsigned(dtype) ? UInt
                            : isComplex(dtype)                            ? Complex
                            : dtype == DType::BF16                        ? Bfloat
                            : isFloat(dtype)                              ? Float
                                                                          : Int;
  return {static_cast<std::uint8_t>(code), static_cast<std::uint8_t>(8 * bytesOf(dtype)), 1};
}

std::optional<DType> fromDLPack(dlpack::dtype given) {
  for (std::size_t i = 0; i < detail::dtypeFacts.size(); ++i)
    if (auto dtype = static_cast<DType>(i); toDLPack(dtype) == given)
      return dtype;
  return std::nullopt;
}

void deleteIfUnconsumed(PyObject *capsule) {
  if (!PyCapsule_IsValid(capsule, unconsumed))
    return;
  auto *managed = static_cast<ManagedTensor *>(PyCapsule_GetPointer(capsule, unconsumed));
  managed->deleter(managed);
}

} // namespace

Tensor borrowCapsule(nanobind::handle capsule, const std::string &name) {
  auto *managed = static_cast<ManagedTensor *>(PyCapsule_GetPointer(capsule.ptr(), unconsumed));
  if (!managed)
    throw nanobind::python_error();
  const dlpack::dltensor &given = managed->tensor;
  bool isOnCuda = given.device.device_type == nanobind::device::cuda::value;
  if (!isOnCuda && given.device.device_type != nanobind::device::cpu::value)
    fail(StatusCode::Unsupported, "unsupported device: input '", name,
         "' is neither on the cpu nor on cuda");
  std::optional<DType> dtype = fromDLPack(given.dtype);
  if (!dtype)
    fail(
        StatusCode::InvalidArgument, "expects input '", name,
        "' to be bool, an integer, or a float or complex number of 16 bits or more, but it is not");
  std::vector<std::int64_t> strides;
  if (given.strides)
    strides.assign(given.strides, given.strides + given.ndim);
  return orThrow(Tensor::view(static_cast<std::byte *>(given.data) + given.byte_offset, *dtype,
                              {given.shape, given.shape + given.ndim}, std::move(strides), nullptr,
                              isOnCuda ? Memory::Cuda : Memory::Host));
}

Tensor consumeCapsule(nanobind::handle capsule, const std::string &name) {
  Tensor view = borrowCapsule(capsule, name);
  auto *managed = static_cast<ManagedTensor *>(PyCapsule_GetPointer(capsule.ptr(), unconsumed));
  PyCapsule_SetName(capsule.ptr(), "used_dltensor");
  std::shared_ptr<void> owner(managed, managed->deleter);
  return orThrow(Tensor::view(view.data(), view.dtype(), view.shape(), view.strides(),
                              std::move(owner), view.memory()));
}

nanobind::object intoCapsule(Tensor tensor) {
  auto exported = std::make_unique<ExportedTensor>(ExportedTensor{.tensor = std::move(tensor)});
  const Tensor &kept = exported->tensor;
  exported->managed = {
      .tensor = {.data = kept.data(),
                 .device = {.device_type = kept.memory() == Memory::Cuda
                                               ? nanobind::device::cuda::value
                                               : nanobind::device::cpu::value},
                 .ndim = static_cast<std::int32_t>(kept.shape().size()),
                 .dtype = toDLPack(kept.dtype()),
                 .shape = const_cast<std::int64_t *>(kept.shape().data()),
                 .strides = const_cast<std::int64_t *>(kept.strides().data())},
      .context = exported.get(),
      .deleter = [](ManagedTensor *self) { delete static_cast<ExportedTensor *>(self->context); }};
  PyObject *capsule = PyCapsule_New(&exported->managed, unconsumed, deleteIfUnconsumed);
  if (!capsule)
    throw nanobind::python_error();
  std::ignore = exported.release();
  return nanobind::steal(capsule);
}

} // namespace atenc::python
