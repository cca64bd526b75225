atenc_library(atenc-runtime FOLDERS core cpu cuda cuda/emulator
  LINK atenc-support nlohmann_json::nlohmann_json Threads::Threads ${CMAKE_DL_LIBS})
add_library(atenc::runtime ALIAS atenc-runtime)
