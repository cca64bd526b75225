atenc_library(atenc-runtime FOLDERS c core collectives cpu cuda cuda/emulator hpu
  LINK atenc-support nlohmann_json::nlohmann_json Threads::Threads ${CMAKE_DL_LIBS})
# The checksum of `.atenc` files is compiled in from xxHash's header.
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
target_include_directories(atenc-runtime SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})

# What reads zip archives is apart, so that an embedded runtime needs no libdeflate. That is linked
# statically, so that `atenc-run` can be copied to any machine.
find_library(LIBDEFLATE_ARCHIVE libdeflate.a REQUIRED)
atenc_library(atenc-files FOLDERS files LINK atenc-runtime ${LIBDEFLATE_ARCHIVE})

# The default HPU, as a string literal.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS hpu/gaudi2.json)
file(READ hpu/gaudi2.json machine)
file(CONFIGURE OUTPUT generated/runtime/hpu/DefaultMachine.inc CONTENT "R\"(${machine})\"\n")
set_source_files_properties(hpu/Machine.cpp PROPERTIES
  INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR}/generated)
