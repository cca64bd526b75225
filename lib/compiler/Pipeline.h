#pragma once

#include "lib/compiler/Target.h"

namespace atenc::compiler {

/// The passes of a compile, as consecutive segments. `atenc-opt` exposes the graph and kernel
/// passes as `--aten-TARGET-pipeline`, and scheduling and lowering as `--kernel-TARGET-pipeline`.
class Pipeline {
public:
  /// Throws `Error`, as `createTarget` does.
  Pipeline(std::string_view target, const TargetOptions &options);

  const Target &target() const { return *target_; }
  /// Null if the target's device is the host.
  const Target *host() const { return host_.get(); }

  /// Lowers an exported graph to primitives on the target. With a `rank`, the function must have a
  /// mesh, and is partitioned into that rank's program.
  void addGraphPasses(mlir::OpPassManager &passes,
                      std::optional<std::int64_t> rank = std::nullopt) const;
  /// Fuses primitives into kernels and plans their memory.
  void addKernelPasses(mlir::OpPassManager &passes) const;
  void addSchedulingPasses(mlir::OpPassManager &passes) const;
  /// Lowers kernels to launches and the code that they run.
  void addLoweringPasses(mlir::OpPassManager &passes) const;

  /// The end of `addKernelPasses`, for a function that is already fused and placed.
  void addMemoryPasses(mlir::OpPassManager &passes) const;

private:
  void addPassesOfBoth(Stage stage, mlir::OpPassManager &passes) const;

  std::unique_ptr<Target> target_;
  TargetTraits traits_;
  std::unique_ptr<Target> host_;
  bool roundsToBf16_;
};

/// Makes every dialect, pass and pipeline known to `atenc-opt`.
void registerPasses(mlir::DialectRegistry &dialects);

} // namespace atenc::compiler
