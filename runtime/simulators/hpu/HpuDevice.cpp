#include "runtime/base/Error.h"
#include "runtime/exec/Device.h"
#include "runtime/simulators/hpu/Simulator.h"

#include <algorithm>
#include <cstring>

namespace atenc::runtime::hpu {
namespace {

/// A synchronous queue: each call finishes its work before it returns.
class HpuQueue final : public Queue {
public:
  explicit HpuQueue(Hbm &hbm) : hbm_(hbm) {}

  void begin(const RunOptions &, Profile *profile) override {
    profile_ = profile;
    timeline_ = {};
    machine_ = nullptr;
  }

  void end() noexcept override {
    // A run whose report cannot be made still has its results.
    if (profile_)
      (void)guarded([&] { report(); });
  }

  std::shared_ptr<void> allocate(std::int64_t bytes) override { return hbm_.allocate(bytes); }

  void upload(void *to, const void *from, std::int64_t bytes) override {
    if (withData())
      std::memcpy(hbm_.dataAt(to, 0, bytes), from, bytes);
    if (profile_)
      timeline_.addTransfer(/*toDevice=*/true, bytes);
  }

  void download(void *to, const void *from, std::int64_t bytes) override {
    if (withData())
      std::memcpy(to, hbm_.dataAt(from, 0, bytes), bytes);
    if (profile_)
      timeline_.addTransfer(/*toDevice=*/false, bytes);
  }

  std::optional<FailedCheck> launch(const PhaseCall &call) override {
    const auto &recipe = *static_cast<const LoadedRecipe *>(call.entry);
    machine_ = &recipe.machine;
    return Simulator(recipe, call, hbm_, withData()).run(profile_ ? &timeline_ : nullptr);
  }

  std::optional<FailedCheck> wait() override { return std::nullopt; }

private:
  bool withData() const { return !profile_ || !profile_->estimateOnly; }

  void report() {
    Machine machine = machine_ ? *machine_ : Machine::parse();
    timeline_.finish(machine);
    profile_->deviceReport = timeline_.report(machine);
    if (profile_->trace)
      profile_->trace = timeline_.trace();
  }

  Hbm &hbm_;
  Profile *profile_ = nullptr;
  Timeline timeline_;
  /// The machine that the run's recipes were compiled for; null until the first launch.
  const Machine *machine_ = nullptr;
};

class HpuDevice final : public Device {
public:
  std::shared_ptr<void> allocate(std::int64_t bytes) override { return hbm_.allocate(bytes); }

  std::shared_ptr<void> placeConstant(const Blob &data, bool isState) override {
    return hbm_.place(data, isState);
  }

  LoadedCode load(const Code &code) override {
    if (code.entries.empty())
      return {};
    struct Loaded {
      Image image;
      Machine machine;
      std::vector<LoadedRecipe> recipes;
    };
    auto loaded = std::make_shared<Loaded>(decodeImage(code.image));
    loaded->machine = Machine::parse(loaded->image.machine);
    for (const Recipe &recipe : loaded->image.recipes)
      loaded->recipes.push_back({loaded->machine, loaded->image.programs, recipe});
    LoadedCode result{.owner = loaded};
    for (LoadedRecipe &recipe : loaded->recipes)
      result.entries.push_back(&recipe);
    return result;
  }

  std::unique_ptr<Queue> createQueue() override { return std::make_unique<HpuQueue>(hbm_); }

private:
  Hbm hbm_;
};

/// All programs of the process share its memory.
Device &device() {
  // Never destroyed, since an executable with static storage may be destroyed later.
  static auto *instance = new HpuDevice;
  return *instance;
}

} // namespace

extern "C" const DeviceRegistration atencSimulatedHpuDevice("hpu-sim", device);

} // namespace atenc::runtime::hpu
