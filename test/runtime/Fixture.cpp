#include "test/runtime/Fixture.h"

#include <fstream>
#include <numeric>

namespace atenc::runtime::testing {
namespace {

BufferId addBuffer(Program &program, const Buffer &buffer) {
  program.entries[0].buffers.push_back(buffer);
  return program.entries[0].buffers.size() - 1;
}

} // namespace

Builder::Builder()
    : program{.target = "cpu", .entries = {{}}, .code = {.image = mapFile(ATENC_KERNELS_1)}} {}

BufferId Builder::input(const std::string &name, const Shape &shape, DType dtype,
                        const Shape &strides) {
  entry().inputs.push_back(
      {name, dtype, shape, strides.empty() ? rowMajorStrides(shape) : strides});
  return addBuffer(program, InputBuffer{entry().inputs.size() - 1});
}

BufferId Builder::number(const std::string &name, const SymInt &value) {
  BufferId buffer = input(name, {}, DType::I64);
  entry().inputs.back().value = value;
  return buffer;
}

BufferId Builder::constant(const std::vector<float> &values, bool isState) {
  auto copy = std::make_shared<std::vector<float>>(values);
  program.constants.push_back({"weight", {std::as_writable_bytes(std::span(*copy)), copy}});
  if (isState)
    program.stateSlots.push_back(
        {program.constants.size() - 1, {}, DType::F32, {std::ssize(values)}, {1}});
  return addBuffer(program, ConstantBuffer{program.constants.size() - 1});
}

BufferId Builder::arena(const SymInt &bytes) {
  BufferId buffer = addBuffer(program, ArenaBuffer{entry().arenaBytes});
  entry().arenaBytes += ceilDiv(bytes, 64) * 64;
  return buffer;
}

BufferId Builder::output(const Shape &shape, DType dtype) {
  BufferId buffer = addBuffer(program, AllocatedBuffer{});
  entry().steps.emplace_back(Allocate{buffer, numel(shape) * bytesOf(dtype)});
  entry().outputs.push_back({dtype, shape, rowMajorStrides(shape), buffer});
  return buffer;
}

Phase Builder::phase(const std::string &kernel, const SymInt &tasks) {
  program.code.entries.push_back(kernel);
  return {program.code.entries.size() - 1, tasks, manyCycles};
}

Launch &Builder::launch(const std::string &kernel, const std::vector<BufferId> &buffers,
                        const SymInt &tasks, const Shape &sizes) {
  return std::get<Launch>(entry().steps.emplace_back(Launch{.phases = {phase(kernel, tasks)},
                                                            .buffers = buffers,
                                                            .sizes = sizes,
                                                            .origin = {kernel, "model.py:3"}}));
}

void Builder::echo(const Shape &sizes) {
  launch("echoSizes", {output({std::ssize(sizes)}, DType::I64)}, std::ssize(sizes), sizes);
}

Builder adder(const Shape &shape) {
  Builder b;
  b.launch("add", {b.input("x", shape), b.input("y", shape), b.output(shape)}, numel(shape));
  return b;
}

Builder gatherer() {
  SymInt n = SymInt::symbol("n", {.min = 0});
  Builder b;
  b.launch("gather",
           {b.constant({10, 11, 12, 13}), b.input("index", {n}, DType::I64), b.output({n})}, n, {4})
      .checks = {
      {"index {value} is out of range for size {bound}", {"aten.embedding", "model.py:12"}}};
  return b;
}

Builder accumulator(const Shape &shape) {
  Builder b;
  BufferId x = b.input("x", shape);
  b.entry().inputs[0].mutated = true;
  b.launch("add", {x, b.input("y", shape), x}, numel(shape));
  b.entry().outputs.push_back({DType::F32, shape, rowMajorStrides(shape), x});
  return b;
}

Tensor iota(const Integers &shape) {
  Tensor tensor = orThrow(Tensor::empty(DType::F32, shape));
  std::iota(tensor.data<float>(), tensor.data<float>() + tensor.numel(), 0.0F);
  return tensor;
}

Tensor viewOf(const Tensor &base, const Integers &shape, const Integers &strides,
              std::int64_t offset) {
  return orThrow(Tensor::view(base.data<std::byte>() + offset * bytesOf(base.dtype()), base.dtype(),
                              shape, strides, base.owner()));
}

InFolder::InFolder() {
  std::string pattern = ::testing::TempDir() + "atenc-test-XXXXXX";
  if (!mkdtemp(pattern.data()))
    fail(StatusCode::Io, "cannot make ", pattern);
  folder = pattern;
}

InFolder::~InFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(folder, ignored);
}

std::string InFolder::contentOf(const std::string &name) const {
  return concat(std::ifstream(folder / name, std::ios::binary).rdbuf());
}

std::filesystem::path InFolder::write(const std::string &name, const std::string &content) const {
  std::filesystem::create_directories((folder / name).parent_path());
  std::ofstream(folder / name, std::ios::binary) << content;
  return folder / name;
}

} // namespace atenc::runtime::testing
