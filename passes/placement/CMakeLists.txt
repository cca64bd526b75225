atenc_pass_library(atenc-placement PlacementStage LINK atenc-kernel)
