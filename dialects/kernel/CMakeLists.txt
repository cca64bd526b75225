atenc_mlir_library(atenc-kernel FOLDERS . analysis LINK atenc-aten)
atenc_dialect(atenc-kernel Kernel.td kernel Dialect Enums Attrs Types Ops)
