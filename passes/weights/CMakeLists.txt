atenc_pass_library(atenc-weights WeightsStage LINK atenc-aten)
