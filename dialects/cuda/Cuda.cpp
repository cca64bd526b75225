#include "dialects/cuda/Cuda.h"

#include "dialects/cuda/Dialect.cpp.inc"
#include "dialects/cuda/Enums.cpp.inc"
#define GET_ATTRDEF_CLASSES
#include "dialects/cuda/Attrs.cpp.inc"

void atenc::cuda::CudaDialect::initialize() {
  addAttributes<
#define GET_ATTRDEF_LIST
#include "dialects/cuda/Attrs.cpp.inc"
      >();
}
