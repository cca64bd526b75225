atenc_mlir_library(atenc-kernel FOLDERS . analysis LINK atenc-aten atenc-dist)

set(out ${ATENC_GENERATED_DIR}/dialects/kernel)
set(parts Dialect Enums Attrs Types Ops)
set(generators dialect enum attrdef typedef op)
foreach(part generator IN ZIP_LISTS parts generators)
  atenc_tablegen(atenc-kernel mlir-tblgen Kernel.td ${out}/${part}.h.inc -gen-${generator}-decls)
  atenc_tablegen(atenc-kernel mlir-tblgen Kernel.td ${out}/${part}.cpp.inc -gen-${generator}-defs)
endforeach()
