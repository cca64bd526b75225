atenc_mlir_library(atenc-passes
  FOLDERS functionalize placement decompose decompose/formulas fusion memory lowering
  LINK atenc-aten atenc-kernel)
atenc_tablegen(atenc-passes mlir-tblgen Passes.td ${ATENC_GENERATED_DIR}/passes/Passes.h.inc
  -gen-pass-decls -name Atenc)
