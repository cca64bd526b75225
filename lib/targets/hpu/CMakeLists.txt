atenc_mlir_library(atenc-hpu FOLDERS . emit transforms LINK atenc-llvm-passes atenc-hpu-dialect atenc-passes atenc-runtime)
atenc_tablegen(atenc-hpu mlir-tblgen Passes.td ${ATENC_GENERATED_DIR}/lib/targets/hpu/Passes.h.inc
  -gen-pass-decls -name Hpu)
