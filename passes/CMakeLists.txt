# No stage links another. What several of them need of the ops' formulas is a library of its own.
atenc_mlir_library(atenc-formulas FOLDERS formulas formulas/families LINK atenc-aten)

foreach(stage functionalize placement decompose dtypes sharding weights raise fusion memory)
  add_subdirectory(${stage})
endforeach()
