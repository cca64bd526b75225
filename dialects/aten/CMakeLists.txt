# A family of ops is one file in ops/, with the header of the same name in rules/ if there is one.
# Each is generated and compiled apart, so that a change to one op rebuilds little.

atenc_mlir_library(atenc-aten FOLDERS . ops rules LINK atenc-symbolic)

set(out ${ATENC_GENERATED_DIR}/dialects/aten)
foreach(part Dialect Types Attrs)
  set(generator dialect)
  if(part STREQUAL Types)
    set(generator typedef)
  elseif(part STREQUAL Attrs)
    set(generator attrdef)
  endif()
  atenc_tablegen(atenc-aten mlir-tblgen AtenDialect.td ${out}/Aten${part}.h.inc -gen-${generator}-decls)
  atenc_tablegen(atenc-aten mlir-tblgen AtenDialect.td ${out}/Aten${part}.cpp.inc -gen-${generator}-defs)
endforeach()
atenc_tablegen(atenc-aten mlir-tblgen ControlFlow.td ${out}/ControlFlow.h.inc -gen-op-decls)
atenc_tablegen(atenc-aten mlir-tblgen ControlFlow.td ${out}/ControlFlow.cpp.inc -gen-op-defs)

file(GLOB definitions CONFIGURE_DEPENDS ops/*.td)
set(families "")
set(builders "")
set(reference ${CMAKE_CURRENT_SOURCE_DIR}/ReferenceIntro.md)
foreach(definition ${definitions})
  cmake_path(GET definition STEM family)
  set(stem ${out}/ops/${family})
  atenc_tablegen(atenc-aten mlir-tblgen ${definition} ${stem}.h.inc -gen-op-decls)
  atenc_tablegen(atenc-aten mlir-tblgen ${definition} ${stem}.cpp.inc -gen-op-defs)
  foreach(part builders schemas formulas reference)
    atenc_tablegen(atenc-aten atenc-tblgen ${definition} ${stem}.${part}.inc -gen-${part} -family=${family})
  endforeach()

  file(GLOB own_rules CONFIGURE_DEPENDS rules/${family}.h)
  set(rules Common)
  if(own_rules)
    set(rules ${family})
  endif()
  configure_file(FamilyOps.cpp.in ${stem}Ops.cpp @ONLY)
  configure_file(FamilySchemas.cpp.in ${stem}Schemas.cpp @ONLY)
  target_sources(atenc-aten PRIVATE ${stem}Ops.cpp ${stem}Schemas.cpp)
  list(APPEND reference ${stem}.reference.inc)
  string(APPEND families "ATEN_FAMILY(${family})\n")
  string(APPEND builders "#include \"dialects/aten/ops/${family}.builders.inc\"\n")
endforeach()
file(CONFIGURE OUTPUT ${out}/Families.inc CONTENT "${families}#undef ATEN_FAMILY\n")
file(CONFIGURE OUTPUT ${out}/Builders.inc CONTENT "${builders}")

# A test compares docs/ops.md with this file; the target update-op-reference copies it there.
add_custom_command(OUTPUT ${out}/ops.md
  COMMAND ${CMAKE_COMMAND} -E cat ${reference} > ${out}/ops.md DEPENDS ${reference})
target_sources(atenc-aten PRIVATE ${out}/ops.md)
add_custom_target(update-op-reference
  COMMAND ${CMAKE_COMMAND} -E copy ${out}/ops.md ${PROJECT_SOURCE_DIR}/docs/ops.md)
add_dependencies(update-op-reference atenc-aten)
