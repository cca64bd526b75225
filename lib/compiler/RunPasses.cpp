#include "lib/compiler/RunPasses.h"

#include "dialects/aten/Diagnostics.h"
#include "lib/codegen/Checkpoint.h"

using namespace mlir;

namespace atenc::compiler {
namespace {

/// Intercepts each pass to run a checkpoint and skip disabled passes. A context has only one action
/// handler, so the outermost `runPasses` installs it and nested runs share it.
class Interceptor {
public:
  Interceptor(MLIRContext &context, ArrayRef<std::string> disabled)
      : context_(context), disabled_(disabled), outer_(std::exchange(innermost, this)) {
    if (!outer_)
      context.registerActionHandler(
          [](function_ref<void()> perform, const tracing::Action &action) {
            const auto *step = dyn_cast<PassExecutionAction>(&action);
            if (!step || innermost->admits(step->getPass()))
              perform();
          });
  }
  Interceptor(const Interceptor &) = delete;
  Interceptor &operator=(const Interceptor &) = delete;
  ~Interceptor() {
    innermost = outer_;
    if (!outer_)
      context_.registerActionHandler(nullptr);
  }

  /// A checkpoint's failure, stored as it cannot be thrown through MLIR. Later passes are skipped.
  const Status &stop() const { return stop_; }

private:
  bool admits(const Pass &pass) {
    if (stop_.ok())
      stop_ = guarded(codegen::checkpoint);
    return stop_.ok() && !llvm::is_contained(disabled_, pass.getArgument());
  }

  static inline thread_local Interceptor *innermost = nullptr;

  MLIRContext &context_;
  ArrayRef<std::string> disabled_;
  Interceptor *outer_;
  Status stop_;
};

} // namespace

std::vector<std::string> runPasses(ModuleOp module, const PassRunOptions &options,
                                   function_ref<void(OpPassManager &)> addPasses) {
  MLIRContext *context = module.getContext();
  PassManager passes(context);
  passes.enableVerifier(options.verifies);
  addPasses(passes);
  Interceptor interceptor(*context, options.disabled);
  std::vector<std::string> warnings;
  aten::throwDiagnostics(context, [&] {
    ScopedDiagnosticHandler keepWarnings(context, [&](Diagnostic &diagnostic) {
      if (diagnostic.getSeverity() != DiagnosticSeverity::Warning)
        return failure();
      warnings.push_back(diagnostic.str());
      return success();
    });
    return passes.run(module);
  });
  orThrow(interceptor.stop());
  return warnings;
}

} // namespace atenc::compiler
