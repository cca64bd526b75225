#pragma once

#include "dialects/aten/Schema.h"

// The classes of the family, for the passes that match `prim_suppress`.
#define GET_OP_CLASSES
#include "dialects/aten/ops/Vision.h.inc"
