add_executable(atenc-opt main.cpp)
atenc_use_mlir(atenc-opt)
target_link_libraries(atenc-opt PUBLIC atenc-targets)
