atenc_mlir_library(atenc-codegen FOLDERS codegen LINK atenc-kernel)
add_subdirectory(import)
add_subdirectory(compiler)
add_subdirectory(targets/cpu)
add_subdirectory(targets/cuda)
add_subdirectory(targets/hpu)

# What a program links in order to compile: the compiler, with every target.
add_library(atenc-targets INTERFACE)
target_link_libraries(atenc-targets INTERFACE atenc-cpu atenc-cuda atenc-hpu)
