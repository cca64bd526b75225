atenc_library(atenc-support)
