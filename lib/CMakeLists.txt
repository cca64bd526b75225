add_subdirectory(import)
add_subdirectory(compiler)
add_subdirectory(targets/cpu)
add_subdirectory(targets/cuda)
