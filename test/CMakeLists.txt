find_package(GTest REQUIRED)
atenc_unit_test(base-test runtime/base LINK atenc-base)
atenc_unit_test(symbolic-test runtime/symbolic LINK atenc-symbolic)
add_subdirectory(runtime)

if(ATENC_BUILD_COMPILER)
  atenc_unit_test(cpu-backend-test targets/cpu/llvm LINK atenc-cpu)
  atenc_unit_test(hpu-target-test targets/hpu LINK atenc-targets atenc-runtime)
  atenc_unit_test(toy-target-test targets/toy LINK atenc-cpu)
  atenc_unit_test(import-test import LINK atenc-targets atenc-runtime)
  add_test(NAME lit COMMAND ${LLVM_TOOLS_BINARY_DIR}/lit -sv -D build=${PROJECT_BINARY_DIR}
                            -D llvm_tools=${LLVM_TOOLS_BINARY_DIR} ${CMAKE_CURRENT_SOURCE_DIR})
  add_test(NAME op-reference-is-current
           COMMAND ${CMAKE_COMMAND} -E compare_files ${ATENC_GENERATED_DIR}/dialects/aten/ops.md
                   ${PROJECT_SOURCE_DIR}/docs/ops.md)
  atenc_unit_test(compiler-test compiler LINK atenc-targets atenc-runtime)
  add_dependencies(compiler-test atenc)
  target_compile_definitions(compiler-test PRIVATE ATENC_TOOL="$<TARGET_FILE:atenc>")
  atenc_unit_test(api-test api LINK atenc::compiler)
  add_library(test-plugin MODULE e2e/Plugin.c)
  target_include_directories(test-plugin PRIVATE ${PROJECT_SOURCE_DIR}/include)
  add_subdirectory(fuzz)
  add_subdirectory(install)
  add_subdirectory(${PROJECT_SOURCE_DIR}/examples/embed ${PROJECT_BINARY_DIR}/examples/embed)
  add_subdirectory(${PROJECT_SOURCE_DIR}/examples/generate ${PROJECT_BINARY_DIR}/examples/generate)
  add_test(NAME embed-example COMMAND embed ${PROJECT_SOURCE_DIR}/examples/embed/splice.mlir)
  set_tests_properties(embed-example PROPERTIES ENVIRONMENT ATENC_CACHE_DIR=/dev/null
                       PASS_REGULAR_EXPRESSION "^0 10 20 3 30 5\n$")
endif()
