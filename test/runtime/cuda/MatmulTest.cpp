#include "test/runtime/cuda/Programs.h"

namespace atenc::runtime::cuda::testing {
namespace {

using emulator::Counters;

constexpr std::int64_t batches = 2, m = 3, n = 4, k = 5, capacity = 64;

struct Layout {
  std::int64_t offset, rowStride, columnStride, batchStride;
  std::int64_t at(std::int64_t batch, std::int64_t row, std::int64_t column) const {
    return offset + batch * batchStride + row * rowStride + column * columnStride;
  }
};

/// One product, `repeats` times. Each operand is a view of the one input.
struct Product {
  Layout lhs{0, k, 1, m * k}, rhs{0, n, 1, k * n}, result{0, n, 1, m * n};
  std::optional<Layout> bias, addend;
  bool relu = false;
  DType dtype = DType::F32;
  int repeats = 1;

  Executable load() const {
    GpuBuilder b;
    Shape sizes{batches, m, n, k};
    auto matrix = [&](const Layout &layout, std::size_t buffer = 0) {
      std::size_t first = sizes.size();
      sizes.insert(sizes.end(),
                   {layout.offset, layout.rowStride, layout.columnStride, layout.batchStride});
      return Matrix{buffer, dtype, first, first + 1, first + 2, first + 3};
    };
    Gemm gemm{0, 1, 2, 3, matrix(lhs), matrix(rhs), matrix(result, 1)};
    gemm.bias = bias ? std::optional(matrix(*bias)) : std::nullopt;
    gemm.addend = addend ? std::optional(matrix(*addend)) : std::nullopt;
    gemm.relu = relu;
    std::vector buffers{b.input("x", {capacity}), b.output({capacity})};
    for (int i = 0; i < repeats; ++i)
      b.multiply(gemm, buffers, sizes);
    return b.load();
  }

  void expectResult(const Floats &x, const Floats &output) const {
    for (std::int64_t i = 0; i < batches * m * n; ++i) {
      std::int64_t batch = i / (m * n), row = i / n % m, column = i % n;
      float sum =
          (bias ? x[bias->offset + column] : 0) + (addend ? x[addend->at(batch, row, column)] : 0);
      for (std::int64_t j = 0; j < k; ++j)
        sum += x[lhs.at(batch, row, j)] * x[rhs.at(batch, j, column)];
      EXPECT_EQ(output[result.at(batch, row, column)], relu ? std::max(sum, 0.0F) : sum) << i;
    }
  }

  /// Whether cuBLASLt computed it, in which case it must be right and the other kernel not run.
  bool runsInLibrary() const {
    Executable program = load();
    Since since;
    Floats output = valuesOf(orThrow(program.run(std::vector{floats(values())}))[0]);
    bool ran = since(&Counters::matmuls) > 0;
    // One more kernel clears the new queue's error record.
    EXPECT_EQ(since(&Counters::kernels), ran ? 1 : 2);
    if (ran)
      expectResult(values(), output);
    return ran;
  }

  static Floats values(int shift = 0) {
    Floats x;
    for (int i = 0; i < capacity; ++i)
      x.push_back(static_cast<float>((i * i + shift) % 11 - 5));
    return x;
  }
};

class Matmuls : public ::testing::Test {
  Setting library_{"ATENC_CUBLASLT", "1"};

  void SetUp() override { emulatedGpu().workspaces().clear(); }
};

TEST_F(Matmuls, EveryOrderOfEveryOperand) {
  for (Layout lhs : {Layout{1, k + 2, 1, 25}, Layout{2, 1, m, 0}})
    for (Layout rhs : {Layout{3, n, 1, 21}, Layout{4, 1, k + 1, 30}})
      for (Layout result : {Layout{5, n + 1, 1, 16}, Layout{0, 1, m, m * n}})
        EXPECT_TRUE((Product{lhs, rhs, result}.runsInLibrary()));
}

TEST_F(Matmuls, Epilogues) {
  Layout bias{7}, addend{9, n + 3, 1, 0};
  EXPECT_TRUE(Product{.bias = bias}.runsInLibrary());
  EXPECT_TRUE(Product{.relu = true}.runsInLibrary());
  EXPECT_TRUE((Product{.bias = bias, .addend = addend, .relu = true}.runsInLibrary()));
}

TEST_F(Matmuls, TheKernelRunsWhereTheLibraryCannot) {
  EXPECT_FALSE((Product{.lhs = {0, 0, 1, 0}}.runsInLibrary()));
  EXPECT_FALSE((Product{.addend = Layout{0, 1, m, 0}}.runsInLibrary()));
  EXPECT_FALSE((Product{.result = {0, 1, m, m * n}, .bias = Layout{}}.runsInLibrary()));
  EXPECT_FALSE(Product{.dtype = DType::I32}.runsInLibrary());
  EXPECT_FALSE((Product{.relu = true, .dtype = DType::F64}.runsInLibrary()));
  Setting unset("ATENC_CUBLASLT", "");
  EXPECT_FALSE(Product().runsInLibrary());
}

TEST_F(Matmuls, AGraphFollowsItsOperandsAndTheHeuristicIsAskedOnce) {
  Product product{.bias = Layout{7}, .repeats = 4};
  Executable program = product.load();
  std::vector<Tensor> inputs;
  Since since;
  for (int run = 0; run < 3; ++run) {
    inputs.push_back(toGpu(floats(Product::values(run))));
    product.expectResult(Product::values(run),
                         fromGpu(orThrow(program.run(std::span(inputs).last(1)))[0]));
  }
  EXPECT_EQ(since(&Counters::heuristics), 1);
  EXPECT_EQ(since(&Counters::graphLaunches), 2);
  EXPECT_EQ(since(&Counters::nodeUpdates), 4);
}

TEST_F(Matmuls, TheDoubleChecksExtents) {
  EXPECT_THAT(
      (Product{.rhs = {25, n, 1, k * n}}.load().run(std::vector{iota({capacity})}).status()),
      fails(StatusCode::Internal, "out-of-bounds cuBLASLt matrix A of 160 bytes"));
}

TEST_F(Matmuls, TheDoubleHoldsACallToItsPromisedAlignment) {
  Context &context = emulatedGpu().context();
  Context::Current current(context);
  Tensor memory = toGpu(iota({capacity}));
  Address base = addressOf(memory.data());
  MatmulPlan::Operand one{blas::DataType::F32, 1, 1, 1, 0, 0, 16};
  auto plan = MatmulPlan::create(context, {{one, one, one, one}}, 0);
  plan->run(MatmulPlan::Addresses{base, base + 4, base, base}.data(), nullptr);
  EXPECT_THAT(guarded([&] { fromGpu(memory); }).message(),
              HasSubstr("misaligned cuBLASLt operand 1"));
}

} // namespace
} // namespace atenc::runtime::cuda::testing
