atenc_library(atenc-runtime FOLDERS c core collectives cpu cuda cuda/emulator hpu
  LINK atenc-support nlohmann_json::nlohmann_json Threads::Threads ${CMAKE_DL_LIBS})

# What reads zip archives is apart, so that an embedded runtime needs no zlib.
find_package(ZLIB REQUIRED)
atenc_library(atenc-files FOLDERS files LINK atenc-runtime ZLIB::ZLIB)

# The default HPU, as a string literal.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS hpu/gaudi2.json)
file(READ hpu/gaudi2.json machine)
file(CONFIGURE OUTPUT generated/runtime/hpu/DefaultMachine.inc CONTENT "R\"(${machine})\"\n")
set_source_files_properties(hpu/Machine.cpp PROPERTIES
  INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR}/generated)
