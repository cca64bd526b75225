#pragma once

#include "lib/compiler/Target.h"

namespace atenc::compiler {

/// The passes of a compile, in parts that follow each other. `atenc-opt` has the first two as
/// `--aten-TARGET-pipeline`, and the last two as `--kernel-TARGET-pipeline`.
class Pipeline {
public:
  /// Throws `Error`, as `createTarget` does.
  Pipeline(std::string_view target, const TargetOptions &options);

  const Target &target() const { return *target_; }
  /// Null if the target's device is the host.
  const Target *host() const { return host_.get(); }

  /// From a graph as exported to primitives on the target. With a `rank`, the function has a mesh,
  /// and the passes give that rank's part of it.
  void addGraphPasses(mlir::OpPassManager &passes,
                      std::optional<std::int64_t> rank = std::nullopt) const;
  /// To kernels whose memory is planned.
  void addKernelPasses(mlir::OpPassManager &passes) const;
  void addSchedulingPasses(mlir::OpPassManager &passes) const;
  /// To launches, and the code that they run.
  void addLoweringPasses(mlir::OpPassManager &passes) const;

  /// The end of `addKernelPasses`, for a function that is already fused and placed.
  void addMemoryPasses(mlir::OpPassManager &passes) const;

private:
  void addPassesOfBoth(Stage stage, mlir::OpPassManager &passes) const;

  std::unique_ptr<Target> target_;
  TargetTraits traits_;
  std::unique_ptr<Target> host_;
};

/// Makes every dialect, pass and pipeline known to `atenc-opt`.
void registerPasses(mlir::DialectRegistry &dialects);

} // namespace atenc::compiler
