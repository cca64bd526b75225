atenc_mlir_library(atenc-hpu-dialect LINK atenc-kernel)
atenc_dialect(atenc-hpu-dialect Hpu.td hpu Dialect Types Ops)
