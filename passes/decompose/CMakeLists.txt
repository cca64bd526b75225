atenc_pass_library(atenc-decompose DecomposeStage LINK atenc-formulas)
