#pragma once

#include "dialects/aten/Schema.h"

// The classes and builder functions of the primitives, which passes match and make.
#define GET_OP_CLASSES
#include "dialects/aten/ops/Primitives.h.inc"

#include "dialects/aten/ops/Primitives.builders.inc"
