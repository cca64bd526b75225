#include "dialects/cpu/Cpu.h"

#include "dialects/cpu/Dialect.cpp.inc"
#include "dialects/cpu/Enums.cpp.inc"
#define GET_ATTRDEF_CLASSES
#include "dialects/cpu/Attrs.cpp.inc"

void atenc::cpu::CpuDialect::initialize() {
  addAttributes<
#define GET_ATTRDEF_LIST
#include "dialects/cpu/Attrs.cpp.inc"
      >();
}
