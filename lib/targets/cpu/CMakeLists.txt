add_subdirectory(llvm)
atenc_mlir_library(atenc-cpu LINK atenc-cpu-backend atenc-passes atenc-runtime)
