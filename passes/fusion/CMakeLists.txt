atenc_pass_library(atenc-fusion FusionStage LINK atenc-kernel)
