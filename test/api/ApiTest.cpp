// The public API, used through include/atenc alone.

#include <atenc/Compiler.h>
#include <atenc/c.h>

#include <gmock/gmock.h>

#include <algorithm>
#include <barrier>
#include <fstream>
#include <malloc.h>
#include <thread>

namespace atenc {
namespace {

using enum StatusCode;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr std::string_view splice = R"(
#n = #aten.int<symbol "n" min 2 max 100000>
#m = #aten.int<symbol "m" min 1 max 100000>
!x = !aten.tensor<[#n], f32, "cpu">
!mask = !aten.tensor<[#n], bool, "cpu">
!source = !aten.tensor<[#m], f32, "cpu">
func.func @splice(%x: !x, %mask: !mask, %source: !source) -> !x {
  %result = aten.masked_scatter %x, %mask, %source : !x, !mask, !source
  return %result : !x
})";

constexpr std::string_view lookup = R"(
!table = !aten.tensor<[3, 1], f32, "cpu">
!ids = !aten.tensor<[2], i64, "cpu">
func.func @lookup(%table: !table, %ids: !ids) -> !aten.tensor<[2, 1], f32, "cpu"> {
  %rows = aten.embedding %table, %ids : !table, !ids
  return %rows : !aten.tensor<[2, 1], f32, "cpu">
})";

constexpr std::string_view accumulate = R"(
!x = !aten.tensor<[2], f32, "cpu">
func.func @accumulate(%x: !x, %y: !x) -> !x {
  %sum = aten.add_ %x, %y : !x, !x
  return %sum : !x
})";

template <typename T>
T valueOf(Result<T> result) {
  if (!result)
    throw std::runtime_error(result.status().message());
  return *std::move(result);
}

template <typename T>
Tensor vectorOf(DType dtype, const std::vector<T> &values) {
  Tensor tensor = valueOf(Tensor::empty(dtype, {std::ssize(values)}));
  std::ranges::copy(values, tensor.data<T>());
  return tensor;
}
Tensor floats(const std::vector<float> &values) { return vectorOf(DType::F32, values); }
Tensor bools(const std::vector<bool> &values) { return vectorOf(DType::Bool, values); }

std::vector<float> firstOutput(const Executable &executable, const std::vector<Tensor> &inputs) {
  Tensor output = valueOf(valueOf(executable.run(inputs)).at(0).contiguous());
  return {output.data<float>(), output.data<float>() + output.numel()};
}

std::vector<Tensor> spliceInputs() {
  return {floats({0, 1, 2, 3}), bools({true, false, false, true}), floats({10, 20})};
}

auto fails(StatusCode code, const std::string &part) {
  return testing::AllOf(testing::Property(&Status::code, code),
                        testing::Property(&Status::message, HasSubstr(part)));
}

void inEightThreads(const std::function<void(int)> &body) {
  std::array<std::jthread, 8> threads;
  for (int i = 0; i < std::ssize(threads); ++i)
    threads[i] = std::jthread(body, i);
}

class Api : public testing::Test {
protected:
  Api() {
    std::string pattern = testing::TempDir() + "atenc-api-XXXXXX";
    if (!mkdtemp(pattern.data()))
      throw std::runtime_error("cannot make " + pattern);
    folder = pattern;
  }
  ~Api() override {
    std::error_code ignored;
    std::filesystem::remove_all(folder, ignored);
  }

  std::filesystem::path write(const std::string &name, std::string_view content) const {
    std::ofstream(folder / name, std::ios::binary) << content;
    return folder / name;
  }
  Model load(std::string_view text) const { return valueOf(Model::load(write("m.mlir", text))); }
  Executable compiled(std::string_view text) const { return valueOf(compile(load(text))); }

  std::filesystem::path folder;
};

TEST_F(Api, RunsAfterItsModelIsGone) {
  EXPECT_THAT(firstOutput(compiled(splice), spliceInputs()), ElementsAre(10, 1, 2, 20));
}

TEST_F(Api, DescribesInputsAndOutputs) {
  Executable executable = compiled(splice);
  ASSERT_EQ(executable.inputs().size(), 3U);
  EXPECT_EQ(executable.inputs()[1].dtype, DType::Bool);
  EXPECT_THAT(executable.inputs()[1].shape, ElementsAre(std::nullopt));
  EXPECT_EQ(executable.outputs().at(0).name, "output_0");
}

TEST_F(Api, ReadsAStridedViewOfTheCallersMemory) {
  std::array<float, 7> memory{0, -1, 1, -1, 2, -1, 3};
  std::vector<Tensor> inputs = spliceInputs();
  inputs[0] = valueOf(Tensor::view(memory.data(), DType::F32, {4}, {2}));
  EXPECT_THAT(firstOutput(compiled(splice), inputs), ElementsAre(10, 1, 2, 20));
}

TEST_F(Api, UpdatesAMutatedInputInPlace) {
  Executable executable = compiled(accumulate);
  Tensor x = floats({1, 2});
  EXPECT_TRUE(executable.inputs()[0].mutated);
  EXPECT_THAT(firstOutput(executable, {x, floats({10, 20})}), ElementsAre(11, 22));
  EXPECT_EQ(x.data<float>()[1], 22);
}

TEST_F(Api, RunsFromEightThreadsAtOnce) {
  Executable executable = compiled(splice);
  inEightThreads([&](int thread) {
    std::size_t length = 50'000 + thread;
    std::vector<float> source, expected(length, -1);
    std::vector<bool> mask(length);
    for (std::size_t i = 0; i < length; i += thread + 2) {
      mask[i] = true;
      expected[i] = source.emplace_back(i + thread);
    }
    std::vector inputs{floats(std::vector<float>(length, -1)), bools(mask), floats(source)};
    for (int run = 0; run < 10; ++run)
      EXPECT_EQ(firstOutput(executable, inputs), expected);
  });
}

TEST_F(Api, EightThreadsMakeTenThousandRunsEachInFlatMemory) {
  Executable executable = compiled(splice);
  std::vector<std::size_t> heap;
  heap.reserve(10);
  std::barrier round(8, [&]() noexcept { heap.push_back(mallinfo2().uordblks); });
  std::atomic<int> wrong = 0;
  inEightThreads([&](int thread) {
    std::vector<Tensor> inputs = spliceInputs();
    for (int run = 1; run <= 10'000; ++run) {
      float own = inputs[2].data<float>()[0] = static_cast<float>(8 * run + thread);
      wrong += firstOutput(executable, inputs) != std::vector<float>{own, 1, 2, 20};
      if (run % 1000 == 0)
        round.arrive_and_wait();
    }
  });
  EXPECT_EQ(wrong, 0);
  // Less than a byte for each run. Threads that first overlap late still add a workspace each.
  EXPECT_LT(heap.back(), heap.front() + 72'000);
}

TEST_F(Api, RunsFromC) {
  ASSERT_TRUE(compiled(splice).save(folder / "m.atenc").ok());
  AtencExecutable *executable = nullptr;
  ASSERT_EQ(atencLoad((folder / "m.atenc").c_str(), &executable), nullptr);
  ASSERT_EQ(atencInputs(executable)->count, 3U);
  EXPECT_EQ(atencInputs(executable)->items[1].dtype, AtencBool);
  EXPECT_EQ(atencInputs(executable)->items[1].shape[0], -1);
  EXPECT_EQ(atencExampleInputs(executable)->count, 0U);

  std::array<float, 3> x{1, -1, 2};
  std::array mask{false, true};
  float source = 7;
  std::int64_t one = 1, two = 2;
  std::array<AtencTensor, 3> given{{{nullptr, x.data(), AtencF32, 1, &two, &two},
                                    {nullptr, mask.data(), AtencBool, 1, &two, nullptr},
                                    {nullptr, &source, AtencF32, 1, &one, nullptr}}};
  AtencTensors inputs{given.size(), given.data()}, *outputs = nullptr;
  auto failure = [&] {
    AtencTensors *none = nullptr;
    std::unique_ptr<AtencError, void (*)(AtencError *)> error(
        atencRun(executable, &inputs, 0, &none), atencFreeError);
    return error ? Status(static_cast<StatusCode>(error->code), error->message) : Status();
  };
  ASSERT_EQ(atencRun(executable, &inputs, 0, &outputs), nullptr);
  mask[0] = true;
  EXPECT_THAT(failure(), fails(CheckFailed, "masked_scatter"));
  given[0].dtype = 99;
  EXPECT_THAT(failure(), fails(InvalidArgument, "99"));

  atencFreeExecutable(executable);
  EXPECT_STREQ(outputs->items[0].name, "output_0");
  EXPECT_THAT(std::span(static_cast<float *>(outputs->items[0].data), outputs->items[0].shape[0]),
              ElementsAre(1, 7));
  atencFreeOutputs(outputs);
}

TEST_F(Api, MatchesInputsFromCByName) {
  Executable original = compiled(splice);
  ASSERT_TRUE(original.save(folder / "m.atenc").ok());
  AtencExecutable *executable = nullptr;
  ASSERT_EQ(atencMap((folder / "m.atenc").c_str(), &executable), nullptr);
  auto name = [&](int input) { return original.inputs()[input].name.c_str(); };
  std::array<float, 2> x{1, 2}, source{7, 8};
  std::array mask{true, false};
  std::int64_t two = 2;
  std::array<AtencTensor, 3> given{{{name(2), source.data(), AtencF32, 1, &two},
                                    {"output_3", mask.data(), AtencBool, 1, &two},
                                    {name(0), x.data(), AtencF32, 1, &two}}};
  auto outcome = [&] {
    AtencTensors inputs{given.size(), given.data()}, *outputs = nullptr;
    AtencError *error = atencRun(executable, &inputs, 0, &outputs);
    std::string text =
        error ? error->message : std::to_string(*static_cast<float *>(outputs->items[0].data));
    atencFreeError(error);
    atencFreeOutputs(outputs);
    return text;
  };
  EXPECT_EQ(outcome(), std::to_string(source[0]));
  given[2].name = nullptr;
  EXPECT_THAT(outcome(), HasSubstr("is given twice"));
  given[2].name = "typo";
  EXPECT_THAT(outcome(), HasSubstr("no input 'typo'"));
  atencFreeExecutable(executable);
}

TEST_F(Api, KeepsEntriesAndSessionsFromC) {
  constexpr std::string_view count = R"(
!x = !aten.tensor<[2], f32, "cpu">
func.func @count(%x: !x) -> !x {
  %total = aten.weight {key = "total", size = [2], dtype = "f32", device = "cpu"}
  %sum = aten.add_ %total, %x : !x, !x
  return %sum : !x
})";
  std::string header = R"({"total":{"dtype":"F32","shape":[2],"data_offsets":[0,8]}})";
  write("count.safetensors",
        static_cast<char>(header.size()) + std::string(7, 0) + header + std::string(8, 0));
  Model model = valueOf(Model::loadEntries(
      {{"count", write("count.mlir", count)}, {"lookup", write("lookup.mlir", lookup)}}));
  ASSERT_TRUE(valueOf(compile(model)).save(folder / "m.atenc").ok());

  AtencExecutable *executable = nullptr;
  ASSERT_EQ(atencLoad((folder / "m.atenc").c_str(), &executable), nullptr);
  EXPECT_STREQ(atencEntry(executable, 1)->name, "lookup");
  EXPECT_EQ(atencEntry(executable, 1)->inputs->count, 2U);
  EXPECT_EQ(atencEntry(executable, 2), nullptr);
  AtencSession *session = nullptr, *twin = nullptr;
  ASSERT_EQ(atencOpenSession(executable, 0, &session), nullptr);
  atencFreeExecutable(executable);

  auto addOne = [](AtencSession *to, const char *entry = "count") {
    std::array<float, 2> ones{1, 1};
    std::int64_t two = 2;
    AtencTensor given{nullptr, ones.data(), AtencF32, 1, &two, nullptr};
    AtencTensors inputs{1, &given}, *outputs = nullptr;
    AtencError *error = atencRunEntry(to, entry, &inputs, 0, &outputs);
    std::string text =
        error ? error->message : std::to_string(*static_cast<float *>(outputs->items[0].data));
    atencFreeError(error);
    atencFreeOutputs(outputs);
    return text;
  };
  EXPECT_EQ(addOne(session), "1.000000");
  EXPECT_THAT(addOne(session, "cuont"), HasSubstr("no entry 'cuont'; it has count, lookup"));
  EXPECT_THAT(addOne(session, nullptr), HasSubstr("expects the name of an entry"));
  ASSERT_EQ(atencForkSession(session, &twin), nullptr);
  ASSERT_EQ(atencResetSession(session), nullptr);
  EXPECT_EQ(addOne(twin), "2.000000");
  EXPECT_EQ(addOne(session), "1.000000");

  AtencTensors *state = nullptr;
  ASSERT_EQ(atencGetState(twin, &state), nullptr);
  EXPECT_STREQ(state->items[0].name, "total");
  ASSERT_EQ(atencSetState(session, state), nullptr);
  EXPECT_EQ(addOne(session), "3.000000");
  atencFreeOutputs(state);
  atencFreeSession(twin);
  atencFreeSession(session);
}

TEST_F(Api, ReportsAMissingFileToC) {
  AtencExecutable *executable = nullptr;
  AtencError *error = atencLoad((folder / "absent.atenc").c_str(), &executable);
  ASSERT_NE(error, nullptr);
  EXPECT_EQ(error->code, AtencIo);
  EXPECT_THAT(error->message, HasSubstr("absent.atenc"));
  atencFreeError(error);
}

TEST_F(Api, CompilesOneModelFromEightThreadsAtOnce) {
  Model model = load(splice);
  inEightThreads([&](int) {
    EXPECT_THAT(firstOutput(valueOf(compile(model)), spliceInputs()), ElementsAre(10, 1, 2, 20));
  });
}

TEST_F(Api, LoadsWhatItSaved) {
  ASSERT_TRUE(compiled(splice).save(folder / "m.atenc").ok());
  EXPECT_THAT(firstOutput(valueOf(Executable::load(folder / "m.atenc")), spliceInputs()),
              ElementsAre(10, 1, 2, 20));
}

TEST_F(Api, RefusesAWrongShape) {
  std::vector<Tensor> inputs = spliceInputs();
  inputs[1] = bools({true, false, true});
  EXPECT_THAT(compiled(splice).run(inputs).status(), fails(InvalidArgument, "but it is 3"));
}

TEST_F(Api, RefusesAProgramThatNeedsAStorageOffset) {
  Executable executable = compiled(R"(
!x = !aten.tensor<[2], f32, "cpu">
func.func @second(%x: !x {aten.storage_offset = 4}) -> !aten.tensor<[1], f32, "cpu"> {
  %element = aten.as_strided %x {size = [1], stride = [1], storage_offset = 5} : !x
  return %element : !aten.tensor<[1], f32, "cpu">
})");
  EXPECT_THAT(executable.run(std::vector{floats({1, 2})}).status(),
              fails(Unsupported, "having offset 4"));
}

TEST_F(Api, RefusesAWrongDType) {
  std::vector<Tensor> inputs = spliceInputs();
  inputs[1] = floats({1, 0, 0, 1});
  EXPECT_THAT(compiled(splice).run(inputs).status(),
              fails(InvalidArgument, "to be bool, but it is f32"));
}

TEST_F(Api, ReportsAShortMaskedScatterSourceAndRunsAgain) {
  Executable executable = compiled(splice);
  std::vector<Tensor> inputs = spliceInputs();
  inputs[2] = floats({10});
  EXPECT_THAT(executable.run(inputs).status(), fails(CheckFailed, "masked_scatter"));
  EXPECT_THAT(firstOutput(executable, spliceInputs()), ElementsAre(10, 1, 2, 20));
}

TEST_F(Api, ReportsAnIndexOutOfRange) {
  std::array<float, 3> rows{5, 6, 7};
  Tensor table = valueOf(Tensor::view(rows.data(), DType::F32, {3, 1}));
  auto ids = [](std::int64_t id) { return vectorOf<std::int64_t>(DType::I64, {0, id}); };
  Executable executable = compiled(lookup);
  EXPECT_THAT(firstOutput(executable, {table, ids(2)}), ElementsAre(5, 7));
  EXPECT_THAT(executable.run(std::array{table, ids(41)}).status(), fails(CheckFailed, "41"));
}

TEST_F(Api, RefusesATruncatedExecutable) {
  std::filesystem::path path = folder / "m.atenc";
  ASSERT_TRUE(compiled(splice).save(path).ok());
  std::filesystem::resize_file(path, std::filesystem::file_size(path) / 2);
  EXPECT_THAT(Executable::load(path).status(), fails(InvalidModel, "m.atenc"));
}

TEST_F(Api, RefusesADamagedModel) {
  EXPECT_THAT(Model::load(write("m.pt2", "PK\x03\x04 and no more")).status(),
              fails(InvalidModel, "m.pt2"));
  EXPECT_THAT(Model::load(write("m.mlir", splice.substr(0, splice.size() - 20))).status(),
              fails(InvalidModel, "m.mlir"));
}

TEST_F(Api, ReportsAMissingFile) {
  EXPECT_THAT(Model::load(folder / "absent.pt2").status(), fails(Io, "absent.pt2"));
}

TEST_F(Api, NamesAnUnsupportedOp) {
  EXPECT_THAT(Model::load(ATENC_FIXTURES "/unsupported.pt2").status(),
              fails(Unsupported, "aten.poisson"));
}

TEST_F(Api, RefusesAnUnknownTarget) {
  EXPECT_THAT(compile(load(splice), {.target = "abacus"}).status(),
              fails(InvalidArgument, "abacus"));
}

} // namespace
} // namespace atenc
