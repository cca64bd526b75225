atenc_mlir_library(atenc-passes
  FOLDERS functionalize placement decompose formulas formulas/families sharding fusion memory
  LINK atenc-aten atenc-dist atenc-kernel atenc-runtime)
atenc_tablegen(atenc-passes mlir-tblgen Passes.td ${ATENC_GENERATED_DIR}/passes/Passes.h.inc
  -gen-pass-decls -name Atenc)
atenc_tablegen(atenc-passes mlir-tblgen sharding/Passes.td
  ${ATENC_GENERATED_DIR}/passes/sharding/Passes.h.inc -gen-pass-decls -name Sharding)
