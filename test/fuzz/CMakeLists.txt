add_library(fuzz-parsers STATIC Parsers.cpp)
target_link_libraries(fuzz-parsers PUBLIC atenc-import atenc-runtime)
atenc_use_mlir(fuzz-parsers)

add_executable(fuzzer EXCLUDE_FROM_ALL Fuzzer.cpp)
target_link_libraries(fuzzer PRIVATE fuzz-parsers -fsanitize=fuzzer)

atenc_unit_test(fuzz-findings-test findings LINK fuzz-parsers)
