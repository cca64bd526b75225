find_package(ZLIB REQUIRED)
atenc_mlir_library(atenc-import LINK atenc-aten atenc-passes atenc-runtime ZLIB::ZLIB)

# Parsing JSON is most of the time that an import takes.
set_source_files_properties(Json.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON COMPILE_OPTIONS -O2)
