# Settings and helpers shared by every target.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# Assertions stay on: they mark bugs in atenc, and none is on a kernel's path.
if(NOT CMAKE_BUILD_TYPE)
  add_compile_options(-O2)
endif()
# Explicit, because CMAKE_POSITION_INDEPENDENT_CODE gives executables -fPIE, which cannot share a
# precompiled header with -fPIC.
add_compile_options(-fPIC -Wall -Wextra -Wno-unused-parameter -Wno-missing-field-initializers)
if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  add_link_options(-fuse-ld=lld)
endif()
include_directories(${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR})

# atenc_library(NAME [FOLDERS dir...] [LINK target...]): a static library of the folders' sources.
function(atenc_library name)
  cmake_parse_arguments(ARG "" "" "FOLDERS;LINK" ${ARGN})
  if(NOT ARG_FOLDERS)
    set(ARG_FOLDERS .)
  endif()
  list(TRANSFORM ARG_FOLDERS APPEND /*.cpp)
  file(GLOB sources CONFIGURE_DEPENDS ${ARG_FOLDERS})
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} PUBLIC ${ARG_LINK})
endfunction()

# atenc_unit_test(NAME FOLDER [LINK target...]): one GoogleTest program of the folder's sources.
function(atenc_unit_test name folder)
  cmake_parse_arguments(ARG "" "" "LINK" ${ARGN})
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_executable(${name} ${sources} ${PROJECT_SOURCE_DIR}/test/NoKernelCache.cpp)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test)
  target_compile_options(${name} PRIVATE -O0)
  target_compile_definitions(${name} PRIVATE ATENC_FIXTURES="${PROJECT_SOURCE_DIR}/test/fixtures")
  target_link_libraries(${name} PRIVATE GTest::gmock GTest::gtest_main ${ARG_LINK})
  add_test(NAME ${name} COMMAND ${name})
endfunction()
