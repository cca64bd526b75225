// What goes wrong with a machine, played by the emulator's table with some functions replaced.

#include "test/runtime/cuda/Programs.h"

namespace atenc::runtime::cuda::testing {
namespace {

using emulator::Counters;
using enum StatusCode;

Platform platformWith(const std::function<void(Driver &)> &change) {
  return {[change] {
            Driver driver = emulator::platform().loadDriver();
            change(driver);
            return driver;
          },
          [] { return nullptr; }};
}

Status openWith(const std::function<void(Driver &)> &change) {
  CudaDevice device(platformWith(change));
  Status status = guarded([&] { device.context(); });
  EXPECT_EQ(device.isPresent(), status.ok());
  return status;
}

template <Outcome outcome, typename... Parameters>
Outcome always(Parameters...) {
  return outcome;
}

template <int value, typename... Parameters>
Outcome answer(int *result, Parameters...) {
  *result = value;
  return Outcome::Success;
}

TEST(CudaDevice, SaysWhatTheMachineLacks) {
  EXPECT_TRUE(openWith([](Driver &) {}));
  EXPECT_THAT(guarded([] { loadDriver("libcuda-that-is-absent.so.1"); }),
              fails(InvalidArgument, "needs the NVIDIA driver, but there is none"));
  EXPECT_THAT(guarded([] { loadDriver("libm.so.6"); }),
              fails(InvalidArgument, "libm.so.6 lacks the function cu"));
  EXPECT_THAT(openWith([](Driver &d) { d.init = always<Outcome::StubLibrary>; }),
              fails(InvalidArgument, "the Toolkit's stub"));
  EXPECT_THAT(openWith([](Driver &d) { d.init = always<Outcome::NoDevice>; }),
              fails(InvalidArgument, "needs a GPU, but the NVIDIA driver finds none"));
  EXPECT_THAT(openWith([](Driver &d) { d.deviceGetCount = answer<0>; }),
              fails(InvalidArgument, "needs a GPU"));
  EXPECT_THAT(
      openWith([](Driver &d) { d.driverGetVersion = answer<11'040>; }),
      fails(InvalidArgument, "too old: expects one for CUDA 12.0 or later, but it is for 11.4"));
  EXPECT_THAT(
      openWith([](Driver &d) { d.moduleLoadData = always<Outcome::UnsupportedPtxVersion>; }),
      fails(InvalidArgument, "the NVIDIA driver is too old"));
  EXPECT_THAT(openWith([](Driver &d) { d.deviceGetAttribute = answer<7>; }),
              fails(InvalidArgument, "the GPU is too old: expects compute capability 8.0"));
  EXPECT_THAT(openWith([](Driver &d) { d.primaryCtxRetain = always<Outcome::OutOfMemory>; }),
              fails(OutOfMemory, "out of memory on the emulated GPU: cannot open the GPU"));
}

/// A GPU with room for one block of over a kilobyte.
void shrink(Driver &driver) {
  static const Driver real = emulator::platform().loadDriver();
  static Address large = 0;
  driver.memAlloc = [](Address *address, std::size_t bytes) {
    if (bytes > 1024 && large)
      return Outcome::OutOfMemory;
    Outcome outcome = real.memAlloc(address, bytes);
    large = bytes > 1024 ? *address : large;
    return outcome;
  };
  driver.memFree = [](Address address) {
    large = address == large ? 0 : large;
    return real.memFree(address);
  };
}

TEST(CudaDevice, IdleBlocksAreFreedBeforeMemoryRunsOut) {
  CudaDevice device(platformWith(shrink));
  std::unique_ptr<Queue> queue = device.createQueue();
  queue->begin({}, nullptr);
  void *first = queue->allocate(100'000).get();
  std::shared_ptr<void> held = queue->allocate(100'001);
  EXPECT_EQ(held.get(), first);
  EXPECT_THAT(guarded([&] { queue->allocate(5000); }),
              fails(OutOfMemory, "out of memory on the emulated GPU: cannot allocate 5000 bytes"));
  EXPECT_THAT(guarded([&] { device.allocate(5000); }), fails(OutOfMemory, "5000 bytes"));
  held.reset();
  EXPECT_TRUE(queue->allocate(5000));
  queue->end();
}

TEST(CudaDevice, BlocksThatAreLongIdleAreFreed) {
  std::unique_ptr<Queue> queue = emulatedGpu().createQueue();
  Since since;
  for (int run = 0; run < 3000; ++run) {
    queue->begin({}, nullptr);
    queue->allocate(run + 1);
    queue->end();
  }
  EXPECT_LT(since(&Counters::allocations) - since(&Counters::frees), 1100);
}

TEST(CudaDevice, LaunchesGoOneByOneIfTheDriverRefusesAGraph) {
  CudaDevice device(
      platformWith([](Driver &d) { d.graphInstantiate = always<Outcome::OutOfMemory>; }));
  std::unique_ptr<Queue> queue = device.createQueue();
  Tensor to = toGpu(floats({0})), from = toGpu(floats({7}));
  Since since;
  for (int run = 0; run < 3; ++run) {
    queue->begin({}, nullptr);
    for (int i = 0; i < 4; ++i)
      queue->copy(from, to);
    queue->wait();
    queue->end();
  }
  EXPECT_THAT(fromGpu(to), ElementsAre(7));
  EXPECT_EQ(since(&Counters::kernels), 1 + 12);
  EXPECT_EQ(since(&Counters::graphLaunches), 0);
}

using CudaFiles = InFolder;

TEST_F(CudaFiles, AProgramIsSavedAndLoadedWithOrWithoutAGpu) {
  orThrow(LoadedProgram::load(fiveAdds(1).finish("cuda")).save(folder / "gpu.atenc"));
  Result<std::vector<Tensor>> outputs =
      orThrow(Executable::load(folder / "gpu.atenc")).run(std::vector{floats({1}), floats({2})});
  if (gpu().isPresent())
    EXPECT_THAT(valuesOf(orThrow(outputs)[0]), ElementsAre(11));
  else
    EXPECT_THAT(outputs.status().message(),
                ::testing::ContainsRegex("NVIDIA driver|GPU is too old"));
}

TEST(CudaImage, DamageIsRefused) {
  auto statusOf = [](const Program &program) {
    return guarded([&] { LoadedProgram::load(program); });
  };
  Program program = fiveAdds(1).finish();
  program.deviceCode.entries[0] = "absent";
  EXPECT_THAT(statusOf(program), fails(InvalidModel, "there is no kernel 'absent'"));
  program.deviceCode.entries.pop_back();
  EXPECT_THAT(statusOf(program), fails(InvalidModel, "expects 4 entries, but it has 5"));
  program.deviceCode.image.bytes = program.deviceCode.image.bytes.first(40);
  EXPECT_THAT(statusOf(program), fails(InvalidModel, "invalid CUDA code"));
  program.deviceCode.image = encodeImage({{Entry{.threadsPerBlock = 2000}}});
  EXPECT_THAT(statusOf(program), fails(InvalidModel, "expects 1 to 1024 threads"));
}

} // namespace
} // namespace atenc::runtime::cuda::testing
