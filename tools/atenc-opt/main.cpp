#include "dialects/kernel/Kernel.h"
#include "lib/compiler/Pipeline.h"
#include "lib/targets/hpu/Passes.h"
#include "passes/Passes.h"
#include "passes/sharding/Passes.h"

#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "mlir/Transforms/Passes.h"

int main(int argc, char **argv) {
  mlir::DialectRegistry registry;
  registry.insert<atenc::aten::AtenDialect, atenc::kernel::KernelDialect, atenc::hpu::HpuDialect,
                  atenc::dist::DistDialect, mlir::func::FuncDialect>();
  mlir::registerTransformsPasses();
  atenc::registerAtencPasses();
  atenc::dist::registerShardingPasses();
  atenc::hpu::registerHpuPasses();
  atenc::compiler::registerPipelines();
  return mlir::asMainReturnCode(mlir::MlirOptMain(argc, argv, "atenc's passes\n", registry));
}
