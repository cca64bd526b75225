#include "atenc/Compiler.h"

#include "dialects/aten/Diagnostics.h"
#include "dialects/aten/ops/Primitives.h"
#include "lib/codegen/Checkpoint.h"
#include "lib/codegen/Parallel.h"
#include "lib/compiler/Drawing.h"
#include "lib/compiler/FoldConstants.h"
#include "lib/compiler/HostPlan.h"
#include "lib/compiler/Pipeline.h"
#include "lib/compiler/Sharding.h"
#include "lib/compiler/Tooling.h"
#include "lib/compiler/WeightLayouts.h"
#include "lib/import/Text.h"
#include "lib/import/graph/Refusals.h"
#include "runtime/base/Safepoints.h"
#include "runtime/collectives/Parts.h"
#include "runtime/exec/LoadedProgram.h"

using namespace mlir;

namespace atenc::compiler {
namespace {

/// A copy of a model on its way through the stages, which are called in order.
class Compilation {
public:
  Compilation(const Model &model, Weights weights, const CompileOptions &options)
      : source_(Source::of(model)), lock_(source_.mutex), cpu_(options.cpu),
        target_(createTarget(options)), host_(createTarget({.cpu = cpu_})),
        module_(source_.module.get().clone()), weights_(std::move(weights)) {
    if (options.sharding.ranks) {
      warnings_ = placeByName(function(), options.sharding);
      rank_ = options.sharding.ranks->rank();
    } else if (!options.sharding.rules.empty()) {
      fail(StatusCode::InvalidArgument, "expects the ranks to shard for, but has only rules");
    }
    interceptPasses(options.disabledPasses);
    // They are still allowed in a child that was forked in the middle of a compile.
    source_.context->disableMultithreading();
    allowThreads(*source_.context);
  }
  Compilation(const Compilation &) = delete;
  Compilation &operator=(const Compilation &) = delete;
  ~Compilation() {
    source_.context->disableMultithreading();
    source_.context->registerActionHandler(nullptr);
  }

  void toPrimitives() {
    Status status = guarded([&] {
      run([&](OpPassManager &passes, const Target &target) {
        addGraphPasses(passes, target, rank_);
      });
    });
    if (status.code() == StatusCode::Unsupported) {
      importer::Tally missing;
      importer::tallyRefusals(importer::functionOf(source_.module.get()), missing);
      importer::expectNothingMissing(missing);
    }
    orThrow(status);
  }

  void toKernels() {
    addPartsOfWeights(function(), weights_);
    closeGapsInWeights(function());
    run(addKernelPasses);
    layOutWeights(function(), weights_);
    if (target_->device() == host_->device())
      foldConstants(function(), weights_, cpu_);
    dropUnusedWeights(function(), weights_);
    run(addMemoryPasses);
    target_->schedule(function(), weights_);
    if (target_->device() != host_->device())
      host_->schedule(function(), weights_);
  }

  std::string print() {
    std::string text;
    llvm::raw_string_ostream(text) << *module_ << '\n';
    return text;
  }

  std::string emit(std::string_view stage) {
    if (stage == "graph")
      return drawKernels(function());
    return target_->emit(stage, DistinctKernels(function(), *target_).kernels);
  }

  runtime::Program toProgram() {
    checkpoint();
    runtime::Program program = buildProgram(function(), weights_, *host_, *target_);
    program.warnings = warnings_;
    // An example says nothing of how a partial input's terms would be.
    if (auto parts =
            guarded([&] { return runtime::partsOfInputs(program, source_.exampleInputs); }))
      program.exampleInputs = *std::move(parts);
    return program;
  }

private:
  func::FuncOp function() { return *module_->getOps<func::FuncOp>().begin(); }

  /// Puts a checkpoint before each pass, and skips those that are disabled or follow a stop.
  void interceptPasses(const std::vector<std::string> &disabled) {
    for (const std::string &name : disabled)
      if (!llvm::is_contained(optionalPasses(), name))
        fail(StatusCode::InvalidArgument, "cannot disable the pass '", name,
             "'; those that are optional are: ", llvm::join(optionalPasses(), ", "));
    source_.context->registerActionHandler(
        [this, disabled](function_ref<void()> perform, const tracing::Action &action) {
          const auto *step = dyn_cast<PassExecutionAction>(&action);
          if (!step)
            return perform();
          if (stop_.ok())
            stop_ = guarded(checkpoint);
          if (stop_.ok() && !llvm::is_contained(disabled, step->getPass().getArgument()))
            perform();
        });
  }

  void run(function_ref<void(OpPassManager &, const Target &)> addPasses) {
    PassManager passes(source_.context.get());
    addPasses(passes, *target_);
    aten::throwDiagnostics(source_.context.get(), [&] {
      ScopedDiagnosticHandler keepWarnings(source_.context.get(), [&](Diagnostic &diagnostic) {
        if (diagnostic.getSeverity() != DiagnosticSeverity::Warning)
          return failure();
        warnings_.push_back(diagnostic.str());
        return success();
      });
      return passes.run(*module_);
    });
    orThrow(stop_);
  }

  runtime::DelayFork delay_;
  const Source &source_;
  std::scoped_lock<runtime::SafepointMutex> lock_;
  std::string cpu_;
  std::unique_ptr<Target> target_, host_;
  OwningOpRef<ModuleOp> module_;
  Weights weights_;
  std::vector<std::string> warnings_;
  std::optional<int64_t> rank_;
  /// The failure of a checkpoint between passes, which cannot be thrown through MLIR.
  Status stop_;
};

} // namespace

Result<std::string> emitStage(const Model &model, std::string_view stage,
                              const CompileOptions &options) {
  return guarded([&] {
    CompileOptions chosen = options;
    if (stage == "ptx")
      chosen.target = "cuda";
    Compilation compilation(model, Source::of(model).weights, chosen);
    compilation.toPrimitives();
    if (stage == "aten")
      return compilation.print();
    compilation.toKernels();
    return stage == "kernels" ? compilation.print() : compilation.emit(stage);
  });
}

Result<Executable> compileAndThen(Model model, const CompileOptions &options,
                                  const std::function<void(runtime::Program &)> &beforeLoading) {
  auto toProgram = [&] {
    Compilation compilation(model, Source::takeWeights(model), options);
    compilation.toPrimitives();
    compilation.toKernels();
    runtime::Program program = compilation.toProgram();
    program.target = options.target;
    beforeLoading(program);
    return program;
  };
  return guarded([&] { return runtime::LoadedProgram::load(toProgram, options.sharding.ranks); });
}

void exitWhenOutOfMemory() {
  static constexpr auto leave = [] {
    std::fputs("error: out of memory\n", stderr);
    std::_Exit(EXIT_FAILURE);
  };
  std::set_new_handler(leave);
  llvm::install_bad_alloc_error_handler([](void *, const char *, bool) { leave(); });
}

} // namespace atenc::compiler

atenc::Result<atenc::Executable> atenc::compile(const Model &model, const CompileOptions &options) {
  return compile(Model(model), options);
}

atenc::Result<atenc::Executable> atenc::compile(Model &&model, const CompileOptions &options) {
  return compiler::compileAndThen(std::move(model), options, [](runtime::Program &) {});
}
