atenc_pass_library(atenc-dtypes DTypesStage LINK atenc-formulas)
