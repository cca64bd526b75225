#pragma once

#include "dialects/aten/Schema.h"

// The classes of the family, for the passes that match `prim_fft`.
#define GET_OP_CLASSES
#include "dialects/aten/ops/Fourier.h.inc"
