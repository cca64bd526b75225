atenc_mlir_library(atenc-cuda LINK atenc-passes)
