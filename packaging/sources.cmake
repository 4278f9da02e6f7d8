# How sources are compiled. Most are short, and would spend their time in reading the same headers,
# so the sources of a folder are compiled as one file. Their private names must therefore differ.

# Adds the .cpp files of each folder to the target, as one unit, or as SPLIT units. EXCEPT names
# files to leave out. COLD is for code in which a run spends no time: it is optimised less.
function(infer_add_folders target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "COLD" "SPLIT" "EXCEPT")
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  if(arg_COLD)
    target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O1>)
  endif()
  list(TRANSFORM arg_EXCEPT PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
  foreach(folder IN LISTS arg_UNPARSED_ARGUMENTS)
    cmake_path(ABSOLUTE_PATH folder NORMALIZE)
    file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
    list(TRANSFORM sources REPLACE "//" "/")
    list(REMOVE_ITEM sources "" ${arg_EXCEPT})
    target_sources(${target} PRIVATE ${sources})
    foreach(source IN LISTS sources)
      file(RELATIVE_PATH path ${PROJECT_SOURCE_DIR} ${source})
      cmake_path(GET path PARENT_PATH unit)
      if(arg_SPLIT)  # By the file's name, so that a new file moves no other.
        string(MD5 hash ${path})
        string(SUBSTRING ${hash} 0 4 hash)
        math(EXPR part "0x${hash} % ${arg_SPLIT}")
        string(APPEND unit _${part})
      endif()
      string(MAKE_C_IDENTIFIER ${unit} unit)
      set_source_files_properties(${source} TARGET_DIRECTORY ${target} PROPERTIES UNITY_GROUP ${unit})
    endforeach()
  endforeach()
endfunction()

# Makes a shared library of the project. Besides its API, a library exports what the front ends and
# the tests share with it; all of that is in the namespace infer.
function(infer_add_shared_library target alias)
  add_library(${target} SHARED)
  add_library(infer::${alias} ALIAS ${target})
  target_link_libraries(${target} PUBLIC infer_headers)
  set(exports ${PROJECT_SOURCE_DIR}/runtime/exports.map)
  # A release that changes the layout of a public struct raises SOVERSION.
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${alias} SOVERSION 3 LINK_DEPENDS ${exports})
  target_link_options(${target} PRIVATE LINKER:--version-script=${exports} ${INFER_LIBRARY_OPTIONS})
endfunction()
