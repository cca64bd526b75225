atenc_mlir_library(atenc-hpu-dialect LINK atenc-kernel)

set(out ${ATENC_GENERATED_DIR}/dialects/hpu)
set(parts Dialect Types Ops)
set(generators dialect typedef op)
# Hpu.td includes Kernel.td, for which nothing must be generated again.
set(filters -dialect=hpu -typedefs-dialect=hpu -op-include-regex=^hpu)
foreach(part generator filter IN ZIP_LISTS parts generators filters)
  atenc_tablegen(atenc-hpu-dialect mlir-tblgen Hpu.td ${out}/${part}.h.inc
                 -gen-${generator}-decls ${filter})
  atenc_tablegen(atenc-hpu-dialect mlir-tblgen Hpu.td ${out}/${part}.cpp.inc
                 -gen-${generator}-defs ${filter})
endforeach()
