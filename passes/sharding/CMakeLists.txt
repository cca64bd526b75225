atenc_pass_library(atenc-sharding ShardingStage
  LINK atenc-collectives atenc-dist atenc-formulas atenc-kernel)
