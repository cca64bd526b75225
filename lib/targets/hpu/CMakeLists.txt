atenc_pass_library(atenc-hpu Hpu FOLDERS . emit transforms REGISTERS atencHpuTarget
  LINK atenc-compiler atenc-hpu-dialect atenc-hpu-formats)
