#pragma once

#include "dialects/aten/Attributes.h"

#define GET_OP_CLASSES
#include "dialects/aten/ControlFlow.h.inc"
