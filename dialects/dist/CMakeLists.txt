atenc_mlir_library(atenc-dist LINK atenc-aten)
atenc_dialect(atenc-dist Dist.td dist Dialect Attrs Ops)
