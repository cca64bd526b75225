atenc_mlir_library(atenc-compiler LINK atenc-import atenc-cpu atenc-cuda atenc-hpu atenc-runtime)
