#include "python/native/Ranks.h"

#include "runtime/base/Error.h"
#include "runtime/base/Safepoints.h"

#include <nanobind/stl/string_view.h>

#include <algorithm>

namespace nb = nanobind;

namespace atenc::python {
namespace {

constexpr auto reductionNames = Placement::reductionNames;

/// Writable even if they are only sent, because `torch.frombuffer` warns otherwise.
template <typename Byte>
nb::list viewsOf(std::span<const std::span<Byte>> buffers) {
  nb::list views;
  for (std::span<Byte> bytes : buffers) {
    auto *start = const_cast<char *>(reinterpret_cast<const char *>(bytes.data()));
    views.append(bytes.empty()
                     ? nb::none()
                     : nb::steal(PyMemoryView_FromMemory(start, std::ssize(bytes), PyBUF_WRITE)));
  }
  return views;
}

class PythonRanks : public Communicator {
public:
  explicit PythonRanks(nb::handle ranks)
      : ranks_(nb::borrow(ranks)), rank_(nb::cast<int>(ranks.attr("rank"))),
        size_(nb::cast<int>(ranks.attr("size"))) {}
  PythonRanks(const PythonRanks &) = delete;
  PythonRanks &operator=(const PythonRanks &) = delete;
  ~PythonRanks() override {
    nb::gil_scoped_acquire locked;
    ranks_.reset();
  }

  int rank() const override { return rank_; }
  int size() const override { return size_; }

  Status exchange(std::span<const std::span<const std::byte>> send,
                  std::span<const std::span<std::byte>> receive) override {
    runtime::AllowFork pause;
    nb::gil_scoped_acquire locked;
    try {
      ranks_.attr("exchange")(viewsOf(send), viewsOf(receive));
      return {};
    } catch (const nb::python_error &error) {
      // The status loses the exception's type, so Python is told of Ctrl-C once more.
      if (error.matches(PyExc_KeyboardInterrupt))
        PyErr_SetInterrupt();
      return {StatusCode::Io, nb::repr(error.value()).c_str()};
    }
  }

private:
  nb::object ranks_;
  int rank_, size_;
};

} // namespace

std::shared_ptr<Communicator> communicatorOf(nb::handle ranks) {
  return ranks.is_none() ? nullptr : std::make_shared<PythonRanks>(ranks);
}

Placement placementOf(nb::handle spelled) {
  if (spelled.is_none())
    return {};
  if (nb::isinstance<nb::int_>(spelled))
    return Placement::shard(nb::cast<std::int64_t>(spelled));
  auto name = nb::cast<std::string_view>(spelled);
  const auto *found = std::ranges::find(reductionNames, name);
  if (found == reductionNames.end())
    fail(StatusCode::Unsupported, "unsupported reduction '", name, "' in a partial placement");
  return Placement::partial(static_cast<Placement::Reduction>(found - reductionNames.begin()));
}

nb::object spell(const Placement &placement) {
  if (placement.kind == Placement::Kind::Shard)
    return nb::int_(placement.dim);
  if (placement.kind == Placement::Kind::Replicate)
    return nb::none();
  return nb::cast(reductionNames[static_cast<std::size_t>(placement.reduction)]);
}

} // namespace atenc::python
