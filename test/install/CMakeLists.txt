# A project that uses an installed atenc, for scripts/check-install.
cmake_minimum_required(VERSION 3.25)
project(user LANGUAGES C CXX)

# As a part of atenc's own build, it is only there for the linter.
if(PROJECT_IS_TOP_LEVEL)
  find_package(atenc 0.1 REQUIRED)
else()
  set_directory_properties(PROPERTIES EXCLUDE_FROM_ALL ON)
endif()

add_executable(compile-in-cpp Compile.cpp)
target_link_libraries(compile-in-cpp PRIVATE atenc::compiler)
add_executable(run-in-cpp Run.cpp)
target_link_libraries(run-in-cpp PRIVATE atenc::runtime)
add_executable(run-in-c run.c)
target_link_libraries(run-in-c PRIVATE atenc::runtime)
