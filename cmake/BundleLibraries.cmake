# Run at installation: copies the shared libraries that `programs` need into a wheel, with their
# licences. A wheel holds no links, so each gets the name by which it is loaded.

file(GET_RUNTIME_DEPENDENCIES EXECUTABLES ${programs} RESOLVED_DEPENDENCIES_VAR libraries
     CONFLICTING_DEPENDENCIES_PREFIX ignored
     PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|dl|gcc_s|m|pthread|rt|stdc\\+\\+|z)\\.so")
# LLVM is found both in its own folder and by a link in the system's.
foreach(name ${ignored_FILENAMES})
  list(GET ignored_${name} 0 library)
  list(APPEND libraries ${library})
endforeach()

set(folder $ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/atenc/lib)
file(MAKE_DIRECTORY ${folder}/licenses)
foreach(library ${libraries})
  get_filename_component(name ${library} NAME)
  file(REAL_PATH ${library} file)
  file(COPY_FILE ${file} ${folder}/${name})
  get_filename_component(real_name ${file} NAME)
  execute_process(COMMAND dpkg-query --search "*/${real_name}" OUTPUT_VARIABLE owner ERROR_QUIET)
  if(owner MATCHES "^([^:]+):")
    file(COPY_FILE /usr/share/doc/${CMAKE_MATCH_1}/copyright ${folder}/licenses/${CMAKE_MATCH_1})
  else()
    message(WARNING "no licence was found for ${name}; add it before you pass the wheel on")
  endif()
endforeach()
