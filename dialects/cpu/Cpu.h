#pragma once

#include "dialects/kernel/Kernel.h"

#include "dialects/cpu/Dialect.h.inc"
#include "dialects/cpu/Enums.h.inc"
#define GET_ATTRDEF_CLASSES
#include "dialects/cpu/Attrs.h.inc"
