add_executable(embed Main.cpp)
target_link_libraries(embed PRIVATE atenc::compiler)
set_target_properties(embed PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
