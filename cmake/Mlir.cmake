# Finds MLIR and defines the helpers for code that uses it.

find_package(MLIR 22.1 REQUIRED CONFIG HINTS /usr/lib/llvm-22)
find_package(LLD REQUIRED CONFIG HINTS /usr/lib/llvm-22)

# Generated code counts as a system header, which keeps warnings and the linter out of it.
set(ATENC_GENERATED_DIR ${PROJECT_BINARY_DIR}/generated)

# Both shared: naming a component such as LLVMSupport would link a second copy of it.
add_library(atenc-mlir INTERFACE)
target_link_libraries(atenc-mlir INTERFACE MLIR LLVM)
target_include_directories(atenc-mlir SYSTEM INTERFACE ${MLIR_INCLUDE_DIRS} ${ATENC_GENERATED_DIR})

# Parsing MLIR's headers is most of a file's compile time, so all targets share one parse.
file(CONFIGURE OUTPUT ${ATENC_GENERATED_DIR}/Empty.cpp CONTENT "")
add_library(atenc-pch OBJECT ${ATENC_GENERATED_DIR}/Empty.cpp)
target_link_libraries(atenc-pch PUBLIC atenc-mlir)
target_compile_options(atenc-pch PRIVATE -O1 "SHELL:-Xclang -fno-pch-timestamp")
target_precompile_headers(atenc-pch PRIVATE
  <mlir/Dialect/Arith/IR/Arith.h>
  <mlir/Dialect/Func/IR/FuncOps.h>
  <mlir/Dialect/LLVMIR/LLVMDialect.h>
  <mlir/Dialect/Math/IR/Math.h>
  <mlir/Dialect/SCF/IR/SCF.h>
  <mlir/Dialect/Vector/IR/VectorOps.h>
  <mlir/IR/DialectImplementation.h>
  <mlir/IR/IRMapping.h>
  <mlir/Pass/PassManager.h>
  <mlir/Pass/Pass.h>
  <llvm/ADT/TypeSwitch.h>
  <filesystem> <map> <set> <span> <sstream> <variant>)

function(atenc_use_mlir target)
  target_link_libraries(${target} PUBLIC atenc-mlir)
  target_compile_options(${target} PRIVATE -O1 "SHELL:-Xclang -fno-pch-timestamp")
  target_precompile_headers(${target} REUSE_FROM atenc-pch)
endfunction()

# As atenc_library, for code that includes MLIR.
function(atenc_mlir_library name)
  atenc_library(${name} ${ARGN})
  atenc_use_mlir(${name})
endfunction()

# atenc_tablegen(TARGET TOOL INPUT OUTPUT flag...): generates a file that TARGET's sources include.
function(atenc_tablegen target tool input output)
  cmake_path(ABSOLUTE_PATH input)
  cmake_path(GET output PARENT_PATH folder)
  file(MAKE_DIRECTORY ${folder})
  list(TRANSFORM MLIR_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE includes)
  add_custom_command(OUTPUT ${output}
    COMMAND ${tool} ${ARGN} -I${PROJECT_SOURCE_DIR} ${includes} ${input} -o ${output}
            -d ${output}.d --write-if-changed
    DEPENDS ${tool} ${input}
    DEPFILE ${output}.d
    VERBATIM)
  target_sources(${target} PRIVATE ${output})
endfunction()

# Where the files that are generated for the current source folder go.
macro(atenc_generated_folder variable)
  file(RELATIVE_PATH ${variable} ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR})
  string(PREPEND ${variable} ${ATENC_GENERATED_DIR}/)
endmacro()

# atenc_dialect(TARGET INPUT NAME part...): generates PART.h.inc and PART.cpp.inc for the dialect
# NAME, leaving out any other that INPUT includes. The parts are Dialect, Enums, Attrs, Types and Ops.
function(atenc_dialect target input name)
  set(Dialect dialect -dialect=${name})
  set(Enums enum)
  set(Attrs attrdef -attrdefs-dialect=${name})
  set(Types typedef -typedefs-dialect=${name})
  set(Ops op -op-include-regex=^${name})
  atenc_generated_folder(out)
  foreach(part ${ARGN})
    set(flags ${${part}})
    list(POP_FRONT flags kind)
    atenc_tablegen(${target} mlir-tblgen ${input} ${out}/${part}.h.inc -gen-${kind}-decls ${flags})
    atenc_tablegen(${target} mlir-tblgen ${input} ${out}/${part}.cpp.inc -gen-${kind}-defs ${flags})
  endforeach()
endfunction()

# atenc_pass_library(NAME GROUP ...): as atenc_mlir_library, with the passes of the folder's
# Passes.td, which `registerGROUPPasses` registers.
function(atenc_pass_library name group)
  atenc_mlir_library(${name} ${ARGN})
  atenc_generated_folder(out)
  atenc_tablegen(${name} mlir-tblgen Passes.td ${out}/Passes.h.inc -gen-pass-decls -name ${group})
endfunction()
