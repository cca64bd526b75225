#pragma once

#include "dialects/kernel/Kernel.h"

#include "dialects/cuda/Dialect.h.inc"
#include "dialects/cuda/Enums.h.inc"
#define GET_ATTRDEF_CLASSES
#include "dialects/cuda/Attrs.h.inc"
