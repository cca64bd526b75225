atenc_mlir_library(atenc-cpu-backend LINK atenc-llvm-passes atenc-support lldELF lldCommon ${CMAKE_DL_LIBS})
