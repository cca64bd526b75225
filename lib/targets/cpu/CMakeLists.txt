add_subdirectory(llvm)
atenc_mlir_library(atenc-cpu FOLDERS . emit transforms LINK atenc-cpu-backend atenc-passes atenc-runtime)
