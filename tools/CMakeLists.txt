find_package(CLI11 2.1 REQUIRED)
atenc_library(atenc-tools FOLDERS common LINK atenc-device-cpu atenc-formats)
target_link_libraries(atenc-tools PRIVATE CLI11::CLI11)
target_compile_definitions(atenc-tools PRIVATE ATENC_VERSION="${PROJECT_VERSION}")
set_source_files_properties(common/Roofline.cpp PROPERTIES COMPILE_OPTIONS "-O2;-ffp-contract=fast")

add_executable(atenc-run atenc-run/Main.cpp)
target_link_libraries(atenc-run PRIVATE atenc-tools atenc-runtime)

if(ATENC_BUILD_COMPILER)
  add_subdirectory(atenc-opt)
  add_executable(atenc atenc/Main.cpp atenc/Output.cpp)
  target_link_libraries(atenc PRIVATE atenc-tools atenc-targets atenc-runtime)
endif()
