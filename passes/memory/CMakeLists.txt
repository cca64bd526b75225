atenc_pass_library(atenc-memory MemoryStage LINK atenc-dist atenc-kernel)
