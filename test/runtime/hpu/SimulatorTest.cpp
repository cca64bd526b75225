// Recipes that are written out here, as no compiler would write them.

#include "runtime/devices/hpu/Recipe.h"
#include "runtime/exec/Device.h"
#include "test/runtime/Fixture.h"

#include <numeric>

namespace atenc::runtime::hpu {
namespace {

using ::testing::ElementsAre;
using testing::fails;
using Base = Descriptor::Base;

/// One recipe, whose two arguments are `length` floats each. The first holds 1, 2, 3, ...
class HpuSimulator : public ::testing::Test {
protected:
  static constexpr std::int64_t length = 8, bytes = length * sizeof(float);

  HpuSimulator() {
    std::iota(host.begin(), host.end(), 1);
    queue->begin({}, nullptr);
    queue->upload(source.get(), host.data(), bytes);
  }

  FormulaId constant(std::int64_t value) {
    recipe.formulas.push_back({Formula::Kind::Constant, value});
    return recipe.formulas.size() - 1;
  }

  Descriptor inArgument(std::size_t argument, std::int64_t offset = 0) {
    return {Base::Argument, argument, DType::F32, constant(offset), {all}, {one}};
  }
  Descriptor inSram(std::int64_t address = 0) {
    return {Base::Sram, 0, DType::F32, constant(address), {all}, {one}};
  }

  void copy(const Descriptor &from, const Descriptor &to) {
    recipe.commands.emplace_back(Job{Engine::Dma, {from, to}});
  }

  /// Has the vector cores add the first tensor to itself, a vector from `first` on, into the last.
  void twice(const std::vector<Descriptor> &tensors, std::int64_t first = 0) {
    auto last = static_cast<std::uint8_t>(tensors.size() - 1);
    image.programs.push_back({length,
                              3,
                              {{Opcode::Constant, DType::I64, false, 0, {}, 0, first},
                               {Opcode::Load, DType::F32, true, 1, {0}},
                               {Opcode::Add, DType::F32, true, 1, {1, 1}},
                               {Opcode::Constant, DType::I64, false, 0, {}, 0, length},
                               {Opcode::FirstLanes, DType::Bool, true, 2, {0}},
                               {Opcode::Constant, DType::I64, false, 0},
                               {Opcode::Store, DType::F32, true, 0, {0, 1, 2}, last}}});
    recipe.commands.emplace_back(Job{Engine::Tpc, tensors, image.programs.size() - 1, {one}});
  }

  void order(Engine earlier, Engine later) {
    recipe.commands.emplace_back(Signal{earlier, one});
    recipe.commands.emplace_back(Wait{later, one});
  }

  Status run(const Blob &bytes) {
    return guarded([&] {
      LoadedCode code = Device::forTarget("hpu-sim").load({.image = bytes, .entries = {"recipe0"}});
      Launch launch{.buffers = {0, 1}};
      queue->launch({&launch, code.entries.at(0), 1, 0, arguments.data()});
    });
  }
  Status run() { return run(encodeImage(image)); }

  std::vector<float> result() {
    orThrow(run());
    queue->download(host.data(), destination.get(), bytes);
    return host;
  }

  Image image{"{}", {}, {Recipe()}};
  Recipe &recipe = image.recipes[0];
  FormulaId one = constant(1), all = constant(length);
  std::unique_ptr<Queue> queue = Device::forTarget("hpu-sim").createQueue();
  std::shared_ptr<void> source = queue->allocate(bytes), destination = queue->allocate(bytes);
  std::array<void *, 2> arguments{source.get(), destination.get()};
  std::vector<float> host = std::vector<float>(length);
};

TEST_F(HpuSimulator, PassesDataFromEngineToEngineThroughSram) {
  copy(inArgument(0), inSram());
  order(Engine::Dma, Engine::Tpc);
  twice({inSram(), inArgument(1)});
  EXPECT_THAT(result(), ElementsAre(2, 4, 6, 8, 10, 12, 14, 16));
}

TEST_F(HpuSimulator, PadsALoadOutsideItsTensor) {
  twice({inArgument(0), inArgument(1)}, /*first=*/5);
  EXPECT_THAT(result(), ElementsAre(12, 14, 16, 0, 0, 0, 0, 0));
}

TEST_F(HpuSimulator, RefusesAHostPointerInAKernel) {
  twice({inArgument(0), inArgument(1)});
  arguments[0] = host.data();
  EXPECT_THAT(run(), fails(StatusCode::InvalidArgument,
                           "job of the tpc: expects an address in HBM, but got a host pointer"));
}

TEST_F(HpuSimulator, RefusesATensorThatLeavesItsBlock) {
  copy(inArgument(0, /*offset=*/4), inArgument(1));
  EXPECT_THAT(run(), fails(StatusCode::InvalidModel, "lie outside their block of HBM"));
}

TEST_F(HpuSimulator, RefusesMemoryThatWasFreed) {
  copy(inArgument(0), inArgument(1));
  source.reset();
  EXPECT_THAT(run(), fails(StatusCode::InvalidModel, "lie outside their block of HBM"));
}

TEST_F(HpuSimulator, TakesTensorsOfRankFiveAndNoMore) {
  Descriptor from = inArgument(0), to = inArgument(1);
  auto copyWithRank = [&](std::size_t rank) {
    for (Descriptor *tensor : {&from, &to}) {
      tensor->sizes.resize(rank, one);
      tensor->strides.resize(rank, one);
    }
    copy(from, to);
    return run();
  };
  EXPECT_TRUE(copyWithRank(5));
  EXPECT_THAT(copyWithRank(6), fails(StatusCode::InvalidModel, "tensors of rank 5 at most"));
}

TEST_F(HpuSimulator, TakesIndexSpacesOfRankFiveAndNoMore) {
  twice({inArgument(0), inArgument(1)});
  auto nest = [&] {
    std::vector<Instruction> &instructions = image.programs[0].instructions;
    instructions.insert(instructions.begin(), {Opcode::Spread});
    instructions.push_back({Opcode::End});
    return run();
  };
  for (int rank = 1; rank <= 5; ++rank)
    EXPECT_TRUE(nest());
  EXPECT_THAT(nest(), fails(StatusCode::InvalidModel, "an index space of rank 5 at most"));
}

TEST_F(HpuSimulator, TakesKernelsOfSixteenTensorsAndNoMore) {
  std::vector<Descriptor> tensors(16, inArgument(0));
  tensors.back() = inArgument(1);
  twice(tensors);
  EXPECT_TRUE(run());
  tensors.push_back(inArgument(1));
  twice(tensors);
  EXPECT_THAT(run(), fails(StatusCode::InvalidModel, "1 to 16 tensors, but one has 17"));
}

TEST_F(HpuSimulator, RefusesF64) {
  Descriptor wide = inSram();
  wide.dtype = DType::F64;
  copy(wide, wide);
  EXPECT_THAT(run(), fails(StatusCode::InvalidModel, "the device has no f64"));
}

TEST_F(HpuSimulator, RefusesIntegersOnTheMatrixEngine) {
  Descriptor matrix{Base::Sram, 0, DType::I32, constant(0), {one, one}, {one, one}};
  recipe.commands.emplace_back(Job{Engine::Mme, {matrix, matrix, matrix}});
  EXPECT_THAT(run(), fails(StatusCode::InvalidModel, "two operands of one float dtype"));
}

TEST_F(HpuSimulator, RefusesAnSramOverflow) {
  constexpr std::int64_t sramBytes = 48 << 20;
  copy(inArgument(0), inSram(sramBytes - bytes));
  EXPECT_TRUE(run());
  copy(inArgument(0), inSram(sramBytes - bytes + 4));
  EXPECT_THAT(run(), fails(StatusCode::OutOfMemory, "out of SRAM"));
}

TEST_F(HpuSimulator, RefusesAnHbmOverflow) {
  constexpr std::int64_t hbmBytes = std::int64_t{96} << 30;
  copy(inArgument(0), inArgument(1));
  std::shared_ptr<void> rest = queue->allocate(hbmBytes - (2 * bytes));
  EXPECT_TRUE(run());
  std::shared_ptr<void> more = queue->allocate(1);
  EXPECT_THAT(run(), fails(StatusCode::OutOfMemory, "out of HBM"));
}

TEST_F(HpuSimulator, RefusesAReadThatNothingOrdersAfterItsWrite) {
  copy(inArgument(0), inSram());
  twice({inSram(bytes / 2), inArgument(1)});
  EXPECT_THAT(run(), fails(StatusCode::InvalidModel,
                           "no synchronisation orders its read of SRAM after the write"));
}

TEST_F(HpuSimulator, RefusesAWaitForASignalBeforeTheWrite) {
  order(Engine::Dma, Engine::Tpc);
  copy(inArgument(0), inArgument(1));
  twice({inArgument(1), inSram()});
  EXPECT_THAT(run(), fails(StatusCode::InvalidModel, "orders its read of HBM after the write"));
}

TEST_F(HpuSimulator, RefusesAWriteThatNothingOrdersAfterARead) {
  copy(inArgument(0), inSram());
  order(Engine::Dma, Engine::Tpc);
  twice({inSram(), inArgument(1)});
  copy(inArgument(0), inSram());
  EXPECT_THAT(run(), fails(StatusCode::InvalidModel, "orders its write of SRAM after the read"));
}

TEST_F(HpuSimulator, OrdersThroughAThirdEngine) {
  copy(inArgument(0), inSram());
  order(Engine::Dma, Engine::Mme);
  order(Engine::Mme, Engine::Tpc);
  twice({inSram(), inArgument(1)});
  EXPECT_TRUE(run());
}

TEST_F(HpuSimulator, RefusesToReadSramThatNothingWrote) {
  copy(inSram(), inArgument(1));
  EXPECT_THAT(run(), fails(StatusCode::InvalidModel, "reads SRAM that no earlier job writes"));
}

TEST_F(HpuSimulator, RefusesARegisterThatTheProgramLacks) {
  twice({inArgument(0), inArgument(1)});
  image.programs[0].registers = 2;
  EXPECT_THAT(run(), fails(StatusCode::InvalidModel, "there is no register 2"));
}

TEST_F(HpuSimulator, RefusesAnImageThatIsCutShort) {
  twice({inArgument(0), inArgument(1)});
  Blob whole = encodeImage(image);
  for (std::size_t size = 0; size < whole.bytes.size(); ++size)
    EXPECT_THAT(run({whole.bytes.first(size)}), fails(StatusCode::InvalidModel, "damaged"));
}

} // namespace
} // namespace atenc::runtime::hpu
