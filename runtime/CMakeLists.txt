atenc_library(atenc-runtime FOLDERS core collectives cpu cuda cuda/emulator hpu
  LINK atenc-support nlohmann_json::nlohmann_json Threads::Threads ${CMAKE_DL_LIBS})
add_library(atenc::runtime ALIAS atenc-runtime)

# The default HPU, as a string literal.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS hpu/gaudi2.json)
file(READ hpu/gaudi2.json machine)
file(CONFIGURE OUTPUT generated/runtime/hpu/DefaultMachine.inc CONTENT "R\"(${machine})\"\n")
set_source_files_properties(hpu/Machine.cpp PROPERTIES
  INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR}/generated)
