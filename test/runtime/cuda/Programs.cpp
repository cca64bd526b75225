#include "test/runtime/cuda/Programs.h"

#include "runtime/base/Memory.h"
#include "test/runtime/cuda/Ptx.h"

namespace atenc::runtime::cuda::testing {
namespace {

constexpr std::int64_t threadsPerBlock = 64;

/// `body` has a[i] in %x and the address or the value of b in %b, and leaves the result in %x.
std::string kernel(const std::string &name, const std::string &body) {
  return ptxHeader + ".visible .entry " + name + R"((.param .u64 a, .param .u64 b, .param .u64 out,
      .param .u64 count, .param .u64 scratch, .param .u64 errors, .param .u64 launch) {
    .reg .pred %p; .reg .b32 %t, %x, %y; .reg .b64 %i, %a, %b, %n, %old;
    mov.u32 %t, %ctaid.x; mov.u32 %x, %tid.x; mad.lo.u32 %t, %t, 64, %x; mul.wide.u32 %i, %t, 4;
    ld.param.u32 %x, [count]; setp.ge.u32 %p, %t, %x; @%p ret;
    ld.param.u64 %a, [a]; and.b64 %n, %a, 15; setp.ne.u64 %p, %n, 0; @%p trap;
    add.u64 %a, %a, %i; ld.global.f32 %x, [%a]; ld.param.u64 %b, [b];)" +
         body + "ld.param.u64 %a, [out]; add.u64 %a, %a, %i; st.global.f32 [%a], %x; }";
}

const std::string loadB = "add.u64 %b, %b, %i; ld.global.f32 %y, [%b];";

void copyAndWait(Stream stream, const std::function<Outcome(const Driver &)> &copy) {
  Context &context = emulatedGpu().context();
  Context::Current current(context);
  context.check(copy(context.driver), "copy");
  context.check(context.driver.streamSynchronize(stream), "wait");
}

} // namespace

Launch &GpuBuilder::launchKernel(const std::string &name, Entry entry,
                                 const std::vector<BufferId> &buffers, const SymInt &count) {
  entry.threadsPerBlock = threadsPerBlock;
  entry.valueBytes.resize(buffers.size());
  Phase phase{image.entries.size(), floorDiv(count + threadsPerBlock - 1, threadsPerBlock)};
  image.entries.push_back(entry);
  program.deviceCode.entries.push_back(name);
  return std::get<Launch>(program.entries[0].steps.emplace_back(
      Launch{.phases = {phase}, .buffers = buffers, .sizes = {count}, .onDevice = true}));
}

void GpuBuilder::add(BufferId a, BufferId b, BufferId result, const SymInt &count) {
  launchKernel("add", {}, {a, b, result}, count);
}

void GpuBuilder::addScalar(BufferId a, BufferId b, BufferId result, const SymInt &count) {
  launchKernel("addScalar", {.valueBytes = {0, 4}}, {a, b, result}, count);
}

void GpuBuilder::divide(BufferId a, BufferId b, BufferId result, const SymInt &count,
                        const std::string &op) {
  launchKernel("divide", {.makesChecks = true}, {a, b, result}, count).checks = {
      {"element {value} is negative", {op}}};
}

void GpuBuilder::multiply(const Gemm &gemm, const std::vector<BufferId> &buffers,
                          const Shape &sizes) {
  std::size_t first = image.entries.size();
  image.entries.push_back({.when = Entry::When::WithLibrary, .gemm = gemm});
  program.deviceCode.entries.emplace_back("gemm");
  Launch &launch = launchKernel("nothing", {.when = Entry::When::WithoutLibrary}, buffers, 1);
  launch.phases.insert(launch.phases.begin(), Phase{first, 1});
  launch.sizes = sizes;
}

Program GpuBuilder::finish(const std::string &target) const {
  Program finished = program;
  finished.target = target;
  for (std::size_t i = 0; i < finished.entries[0].inputs.size(); ++i)
    finished.entries[0].inputs[i].onDevice = std::ranges::count(hostInputs, i) == 0;
  for (Output &output : finished.entries[0].outputs)
    output.onDevice = true;
  for (Constant &constant : finished.constants)
    constant.onDevice = true;
  for (Step &step : finished.entries[0].steps)
    if (auto *allocate = std::get_if<Allocate>(&step))
      allocate->onDevice = true;
  Image whole = image;
  whole.modules = {kernel("add", loadB + "add.f32 %x, %x, %y;"),
                   kernel("addScalar", "cvt.u32.u64 %y, %b; add.f32 %x, %x, %y;"),
                   kernel("addCount",
                          "ld.param.u64 %a, [scratch]; atom.global.add.f32 %y, [%a+16], 1.0;"
                          "add.f32 %x, %x, %y;"),
                   kernel("divide", loadB + R"(
        ld.param.u64 %a, [errors]; ld.param.u64 %n, [launch]; mov.u64 %old, 1;
        setp.lt.f32 %p, %y, 0.0; @%p atom.global.cas.b64 %old, [%a], 0, %n;
        setp.eq.u64 %p, %old, 0; cvt.u64.u32 %n, %t;
        @%p st.global.u64 [%a+8], 1; @%p st.global.u64 [%a+16], %n;
        div.rn.f32 %x, %x, %y;)"),
                   ptxHeader + ".visible .entry nothing() { ret; }"};
  finished.deviceCode.image = encodeImage(whole);
  return finished;
}

GpuBuilder fiveAdds(const SymInt &count) {
  GpuBuilder b;
  BufferId sum = b.input("x", {count}), y = b.input("y", {count});
  for (int i = 0; i < 5; ++i) {
    BufferId next = i < 4 ? b.arena(4 * count) : b.output({count});
    b.add(std::exchange(sum, next), y, next, count);
  }
  return b;
}

Tensor toGpu(const Tensor &tensor, std::int64_t offset) {
  std::span<std::byte> bytes = memoryOf(tensor);
  std::shared_ptr<void> memory = emulatedGpu().allocate(offset + std::ssize(bytes));
  void *data = static_cast<std::byte *>(memory.get()) + offset;
  copyAndWait(nullptr, [&](const Driver &driver) {
    return driver.copyToDevice(addressOf(data), bytes.data(), bytes.size(), nullptr);
  });
  return orThrow(
      Tensor::view(data, tensor.dtype(), tensor.shape(), tensor.strides(), memory, Memory::Cuda));
}

Floats fromGpu(const Tensor &tensor, Stream stream) {
  EXPECT_EQ(tensor.memory(), Memory::Cuda);
  std::vector<std::byte> bytes(memoryOf(tensor).size());
  copyAndWait(stream, [&](const Driver &driver) {
    return driver.copyToHost(bytes.data(), addressOf(tensor.data()), bytes.size(), stream);
  });
  return valuesOf(
      orThrow(Tensor::view(bytes.data(), tensor.dtype(), tensor.shape(), tensor.strides())));
}

} // namespace atenc::runtime::cuda::testing
