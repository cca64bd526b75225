atenc_unit_test(runtime-test . LINK atenc-tools)
add_dependencies(runtime-test atenc-run)
target_compile_definitions(runtime-test PRIVATE ATENC_RUN="$<TARGET_FILE:atenc-run>")

# Two images that differ in one number, to tell whose code a kernel runs.
foreach(number 1 2)
  add_library(test-kernels-${number} MODULE kernels/Kernels.cpp)
  target_compile_definitions(test-kernels-${number} PRIVATE IMAGE_NUMBER=${number})
  add_dependencies(runtime-test test-kernels-${number})
  target_compile_definitions(runtime-test PRIVATE
    ATENC_KERNELS_${number}="$<TARGET_FILE:test-kernels-${number}>")
endforeach()
