atenc_pass_library(atenc-raise RaiseStage LINK atenc-formulas atenc-kernel)
