atenc_mlir_library(atenc-cpu-backend LINK atenc-support lldELF lldCommon ${CMAKE_DL_LIBS})
