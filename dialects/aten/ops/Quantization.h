#pragma once

#include "dialects/aten/Schema.h"

// The classes of the family, for the passes that match a quantised weight.
#define GET_OP_CLASSES
#include "dialects/aten/ops/Quantization.h.inc"
