#include "lib/compiler/Pipeline.h"

#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "mlir/Transforms/Passes.h"

int main(int argc, char **argv) {
  mlir::DialectRegistry dialects;
  mlir::registerTransformsPasses();
  atenc::compiler::registerPasses(dialects);
  return mlir::asMainReturnCode(mlir::MlirOptMain(argc, argv, "atenc's passes\n", dialects));
}
