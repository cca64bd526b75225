atenc_mlir_library(atenc-import FOLDERS . archive graph regions sizes
  LINK atenc-exec atenc-formats atenc-functionalize)

# Parsing JSON is most of the time that an import takes.
set_source_files_properties(archive/Json.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON COMPILE_OPTIONS -O2)
