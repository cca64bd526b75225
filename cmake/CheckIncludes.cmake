# Run by the build for each library: see atenc_check_includes.
cmake_minimum_required(VERSION 3.25)

foreach(file ${files})
  file(STRINGS ${file} lines REGEX "^#include \"")
  foreach(line ${lines})
    string(REGEX REPLACE "^#include \"([^\"]*)\".*" "\\1" header ${line})
    cmake_path(GET header PARENT_PATH folder)
    if(EXISTS ${root}/${header} AND NOT folder IN_LIST visible)
      message(SEND_ERROR "${file} includes ${header}, but ${target} links no library of ${folder}")
    endif()
  endforeach()
endforeach()
