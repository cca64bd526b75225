// Open MPI, through the ABI of libmpi.so.40, in which every handle is a pointer. Nothing of it is
// needed at build time.

#include "atenc/Sharding.h"
#include "runtime/base/Error.h"

#include <algorithm>
#include <cstdlib>
#include <dlfcn.h>
#include <vector>

namespace atenc {
namespace {

constexpr const char *libraryName = "libmpi.so.40";
constexpr int threadSerialized = 2;
/// MPI's counts are `int`s, so larger messages are split.
constexpr std::size_t maxMessageBytes = 1 << 30;

using Handle = void *;

class Library {
public:
  explicit Library(void *library) : library_(library) {}

  Handle symbol(const char *name) const {
    void *address = dlsym(library_, name);
    if (!address)
      fail(StatusCode::Unsupported, "unsupported MPI: ", libraryName, " lacks ", name);
    return address;
  }

  /// The arguments must have the types of the function's parameters.
  template <typename... Arguments>
  void call(const char *name, Arguments... arguments) const {
    if (int code = reinterpret_cast<int (*)(Arguments...)>(symbol(name))(arguments...))
      fail(StatusCode::Io, name, " failed with error ", code);
  }

  bool says(const char *question) const {
    int answer = 0;
    call(question, &answer);
    return answer;
  }

private:
  void *library_;
};

class MpiWorld : public Communicator {
public:
  explicit MpiWorld(Library mpi) : mpi_(mpi), byte_(mpi.symbol("ompi_mpi_byte")) {
    if (!mpi_.says("MPI_Initialized")) {
      int provided = 0;
      mpi_.call("MPI_Init_thread", nullptr, nullptr, threadSerialized, &provided);
      mustFinalize_ = true;
    }
    // A private communicator, so that the application's messages cannot be mistaken for ours.
    mpi_.call("MPI_Comm_dup", mpi_.symbol("ompi_mpi_comm_world"), &world_);
    mpi_.call("MPI_Comm_rank", world_, &rank_);
    mpi_.call("MPI_Comm_size", world_, &size_);
  }
  MpiWorld(const MpiWorld &) = delete;
  MpiWorld &operator=(const MpiWorld &) = delete;
  ~MpiWorld() override {
    (void)guarded([&] {
      if (mustFinalize_ && !mpi_.says("MPI_Finalized"))
        mpi_.call("MPI_Finalize");
    });
  }

  int rank() const override { return rank_; }
  int size() const override { return size_; }

  Status exchange(std::span<const std::span<const std::byte>> send,
                  std::span<const std::span<std::byte>> receive) override {
    return guarded([&] {
      std::vector<Handle> requests;
      // Each rank starts with a different peer, so that they do not all send to one rank first.
      for (int step = 1; step < size_; ++step) {
        int source = (rank_ + size_ - step) % size_, destination = (rank_ + step) % size_;
        start("MPI_Irecv", receive[source], source, requests);
        start("MPI_Isend", send[destination], destination, requests);
      }
      mpi_.call("MPI_Waitall", static_cast<int>(requests.size()), requests.data(), nullptr);
    });
  }

  /// Skips MPI_Finalize, which would wait for the other ranks. `mpirun` ends the job when a rank
  /// exits without finalising.
  void abandon() noexcept override { mustFinalize_ = false; }

private:
  template <typename Byte>
  void start(const char *function, std::span<Byte> bytes, int peer, std::vector<Handle> &requests) {
    while (!bytes.empty()) {
      std::size_t count = std::min(bytes.size(), maxMessageBytes);
      mpi_.call(function, bytes.data(), static_cast<int>(count), byte_, peer, /*tag=*/0, world_,
                &requests.emplace_back());
      bytes = bytes.subspan(count);
    }
  }

  Library mpi_;
  Handle byte_, world_ = nullptr;
  int rank_ = 0, size_ = 1;
  bool mustFinalize_ = false;
};

class Alone : public Communicator {
public:
  int rank() const override { return 0; }
  int size() const override { return 1; }
  Status exchange(std::span<const std::span<const std::byte>>,
                  std::span<const std::span<std::byte>>) override {
    return {};
  }
};

std::shared_ptr<Communicator> joinWorld() {
  // Open MPI's plugins need its symbols to be global.
  constexpr int flags = RTLD_NOW | RTLD_GLOBAL;
  void *loaded = dlopen(libraryName, flags | RTLD_NOLOAD);
  if (loaded && Library(loaded).says("MPI_Initialized"))
    return std::make_shared<MpiWorld>(Library(loaded));
  // Without a launcher, initialising would start a daemon for a job of one.
  if (!std::getenv("OMPI_COMM_WORLD_SIZE") && !std::getenv("PMIX_RANK")) {
    if (std::getenv("PMI_RANK"))
      fail(StatusCode::Unsupported, "unsupported launcher: start the ranks with Open MPI's mpirun");
    return std::make_shared<Alone>();
  }
  loaded = dlopen(libraryName, flags);
  if (!loaded)
    fail(StatusCode::Io, "cannot load Open MPI: ", dlerror());
  return std::make_shared<MpiWorld>(Library(loaded));
}

} // namespace

Result<std::shared_ptr<Communicator>> mpiWorld() {
  // MPI can be initialised only once in a process.
  static const Result<std::shared_ptr<Communicator>> world = guarded(joinWorld);
  return world;
}

} // namespace atenc
