find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

set(package ${CMAKE_CURRENT_BINARY_DIR}/atenc)
nanobind_add_module(atenc-python NOMINSIZE NB_SUPPRESS_WARNINGS NB_DOMAIN atenc
  native/DLPack.cpp native/Module.cpp native/Ranks.cpp)
target_link_libraries(atenc-python PRIVATE atenc-compiler)
set_target_properties(atenc-python PROPERTIES
  OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package} INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS atenc-python LIBRARY DESTINATION atenc COMPONENT python EXCLUDE_FROM_ALL)

# This folder of the build works as an installed package: links to the sources, and the metadata
# through which torch.compile finds the backend.
file(MAKE_DIRECTORY ${package})
file(GLOB sources CONFIGURE_DEPENDS atenc/*.py atenc/*.pyi atenc/py.typed)
foreach(source ${sources})
  cmake_path(GET source FILENAME name)
  file(CREATE_LINK ${source} ${package}/${name} SYMBOLIC)
endforeach()
file(CONFIGURE OUTPUT atenc.dist-info/METADATA
  CONTENT "Metadata-Version: 2.1\nName: atenc\nVersion: ${PROJECT_VERSION}\n")
file(CONFIGURE OUTPUT atenc.dist-info/entry_points.txt
  CONTENT "[torch_dynamo_backends]\natenc = atenc._backend:backend\n")
