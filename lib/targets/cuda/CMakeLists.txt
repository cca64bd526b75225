atenc_mlir_library(atenc-cuda FOLDERS . arch emit transforms LINK atenc-llvm-passes atenc-passes atenc-runtime)
