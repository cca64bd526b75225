atenc_library(atenc-runtime FOLDERS base symbolic program collectives exec
  devices/cpu devices/cuda devices/hpu simulators/ptx simulators/hpu
  LINK nlohmann_json::nlohmann_json Threads::Threads ${CMAKE_DL_LIBS})
# The checksum of `.atenc` files is compiled in from xxHash's header.
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
target_include_directories(atenc-runtime SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})

# What reads zip archives is apart, so that an embedded runtime needs no libdeflate. That is linked
# statically, so that `atenc-run` can be copied to any machine.
find_library(LIBDEFLATE_ARCHIVE libdeflate.a REQUIRED)
atenc_library(atenc-files FOLDERS formats LINK atenc-runtime ${LIBDEFLATE_ARCHIVE})

# The default HPU, as a string literal.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS devices/hpu/gaudi2.json)
file(READ devices/hpu/gaudi2.json machine)
file(CONFIGURE OUTPUT generated/runtime/devices/hpu/DefaultMachine.inc CONTENT "R\"(${machine})\"\n")
set_source_files_properties(devices/hpu/Machine.cpp PROPERTIES
  INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR}/generated)
