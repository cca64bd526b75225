#pragma once

#include "dialects/aten/Schema.h"

// The classes of the family, for the passes that match `complex` and its views.
#define GET_OP_CLASSES
#include "dialects/aten/ops/Complex.h.inc"
