#include "lib/codegen/Parallel.h"

#include "lib/codegen/Checkpoint.h"
#include "runtime/base/CpuCount.h"
#include "runtime/base/Error.h"
#include "runtime/base/Safepoints.h"

#include "mlir/IR/Diagnostics.h"
#include "mlir/IR/MLIRContext.h"
#include "llvm/Support/ThreadPool.h"

#include <atomic>
#include <mutex>
#include <thread>

namespace atenc::codegen {
namespace {

/// The address space that one thread needs: its stack, the 128 MiB that glibc maps for its heap,
/// and the working memory of its compile steps.
constexpr std::int64_t threadBytes = 192 << 20;

class InlineExecutor final : public llvm::ThreadPoolInterface {
public:
  void wait() override {}
  void wait(llvm::ThreadPoolTaskGroup &) override {}
  unsigned getMaxConcurrency() const override { return 1; }

private:
  void asyncEnqueue(llvm::unique_function<void()> task, llvm::ThreadPoolTaskGroup *) override {
    task();
  }
};

class ParallelLoop {
public:
  ParallelLoop(std::size_t count, llvm::function_ref<void(std::size_t)> body)
      : count_(count), body_(body) {}

  void run(std::size_t threads) {
    std::vector<std::thread> helpers;
    helpers.reserve(threads);
    // Stop spawning helper threads once those already running have claimed every index.
    while (helpers.size() + 1 < threads && next_ < count_ &&
           canSpare((std::ssize(helpers) + 1) * threadBytes)) {
      if (!guarded([&] { helpers.emplace_back(&ParallelLoop::work, this); }))
        break;
      runtime::cpu::allowOnAllCpus(helpers.back());
    }
    work();
    {
      runtime::AllowFork pause;
      for (std::thread &helper : helpers)
        helper.join();
    }
    orThrow(failure_);
  }

private:
  void work() {
    runtime::DelayFork delay;
    for (std::size_t index = next_++; index < count_; index = next_++) {
      Status status = guarded([&] {
        checkpoint();
        body_(index);
      });
      if (status)
        continue;
      next_ = count_;
      std::scoped_lock lock(mutex_);
      if (failure_.ok() || index < failedAt_) {
        failure_ = std::move(status);
        failedAt_ = index;
      }
    }
  }

  std::size_t count_;
  llvm::function_ref<void(std::size_t)> body_;
  std::atomic<std::size_t> next_ = 0;
  std::mutex mutex_;
  Status failure_;
  std::size_t failedAt_ = 0;
};

} // namespace

void allowThreads(mlir::MLIRContext &context) {
  // Never destroyed, since a context with static storage may be destroyed later.
  static auto *executor = new InlineExecutor;
  context.setThreadPool(*executor);
}

void forEachInParallel(mlir::MLIRContext &context, std::size_t count,
                       llvm::function_ref<void(std::size_t)> body) {
  bool isParallel = count > 1 && context.isMultithreadingEnabled();
  std::size_t cpus = isParallel ? runtime::cpu::availableCpus() : 1;
  ParallelLoop(count, body).run(std::min(count, cpus));
}

void generateInParallel(mlir::MLIRContext &context, std::size_t count,
                        llvm::function_ref<llvm::LogicalResult(std::size_t)> step) {
  std::string errors;
  mlir::ScopedDiagnosticHandler handler(&context, [&](mlir::Diagnostic &diagnostic) {
    llvm::raw_string_ostream(errors) << "\n" << diagnostic;
  });
  std::atomic<bool> hasFailed = false;
  forEachInParallel(context, count, [&](std::size_t index) {
    if (failed(step(index)))
      hasFailed = true;
  });
  if (hasFailed)
    fail(StatusCode::Internal, "internal error: cannot generate code for a kernel:", errors);
}

} // namespace atenc::codegen
