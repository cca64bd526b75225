atenc_mlir_library(atenc-cpu-dialect LINK atenc-kernel)
atenc_dialect(atenc-cpu-dialect Cpu.td cpu Dialect Enums Attrs)
