atenc_pass_library(atenc-compiler Compiler LINK atenc-codegen atenc-exec atenc-import
  atenc-functionalize atenc-placement atenc-decompose atenc-dtypes atenc-sharding atenc-weights atenc-raise
  atenc-fusion atenc-memory)
