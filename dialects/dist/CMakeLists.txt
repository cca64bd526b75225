atenc_mlir_library(atenc-dist LINK atenc-aten)

set(out ${ATENC_GENERATED_DIR}/dialects/dist)
set(parts Dialect Attrs Ops)
set(generators dialect attrdef op)
foreach(part generator IN ZIP_LISTS parts generators)
  atenc_tablegen(atenc-dist mlir-tblgen Dist.td ${out}/${part}.h.inc -gen-${generator}-decls)
  atenc_tablegen(atenc-dist mlir-tblgen Dist.td ${out}/${part}.cpp.inc -gen-${generator}-defs)
endforeach()
