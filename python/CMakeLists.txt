find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

set(package ${CMAKE_CURRENT_BINARY_DIR}/atenc)
nanobind_add_module(atenc-python NOMINSIZE NB_SUPPRESS_WARNINGS NB_DOMAIN atenc
  native/DLPack.cpp native/EagerOrder.cpp native/Module.cpp native/Ranks.cpp native/Sessions.cpp
  native/Weights.cpp)
target_link_libraries(atenc-python PRIVATE atenc-targets atenc-runtime)
set_target_properties(atenc-python PROPERTIES
  OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package} INSTALL_RPATH $ORIGIN/lib)

# What a wheel holds: the extension, the commands, and the libraries of theirs that a Linux system
# need not have. Unlike a RUNPATH, an RPATH also serves the libraries' own dependencies.
set(in_wheel COMPONENT python EXCLUDE_FROM_ALL)
foreach(target atenc-python atenc atenc-opt)
  target_link_options(${target} PRIVATE LINKER:--disable-new-dtags)
endforeach()
install(TARGETS atenc-python atenc atenc-opt atenc-run
        LIBRARY DESTINATION atenc ${in_wheel} RUNTIME DESTINATION atenc/bin ${in_wheel})
install(CODE "set(programs \"$<TARGET_FILE:atenc>\")" ${in_wheel})
install(SCRIPT ${PROJECT_SOURCE_DIR}/cmake/BundleLibraries.cmake ${in_wheel})

# This folder of the build works as an installed package: links to the sources, and the metadata
# through which torch.compile finds the backend.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
     atenc/*.py atenc/*.pyi atenc/py.typed)
foreach(source ${sources})
  cmake_path(GET source PARENT_PATH folder)
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${folder})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${source} ${CMAKE_CURRENT_BINARY_DIR}/${source} SYMBOLIC)
endforeach()
file(CONFIGURE OUTPUT atenc.dist-info/METADATA
  CONTENT "Metadata-Version: 2.1\nName: atenc\nVersion: ${PROJECT_VERSION}\n")
file(CONFIGURE OUTPUT atenc.dist-info/entry_points.txt
  CONTENT "[torch_dynamo_backends]\natenc = atenc.dynamo._backend:backend\n")
