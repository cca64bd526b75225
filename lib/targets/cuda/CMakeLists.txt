atenc_mlir_library(atenc-cuda FOLDERS . ptx LINK atenc-llvm-passes atenc-passes atenc-runtime)
