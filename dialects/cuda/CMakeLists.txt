atenc_mlir_library(atenc-cuda-dialect LINK atenc-kernel)
atenc_dialect(atenc-cuda-dialect Cuda.td cuda Dialect Enums Attrs)
