atenc_mlir_library(atenc-cpu-backend FOLDERS . ../arch LINK atenc-llvm-passes atenc-runtime lldELF lldCommon ${CMAKE_DL_LIBS})
# The cache of kernels tells one build of the compiler from another by this.
target_link_options(atenc-cpu-backend INTERFACE LINKER:--build-id)
