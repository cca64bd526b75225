add_executable(atenc-gpu-timer Timer.cpp)
target_link_libraries(atenc-gpu-timer PRIVATE atenc-tools atenc-device-cuda-emu)
