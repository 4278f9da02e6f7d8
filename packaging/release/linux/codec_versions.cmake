# The structs of FFmpeg, libavif and libjxl differ between versions, and each system has its own
# version. So a release compiles these codecs once for each version, and chooses at run time.
# Each folder in INFER_CODEC_VERSIONS/<codec> is an installation of a version that the host lacks.
add_library(infer_codec_versions STATIC)
target_link_libraries(infer_codec_versions PRIVATE infer_private_headers)
target_link_libraries(infer_media PUBLIC infer_codec_versions)

# `package` is a package that depends on the library, and has the same name in every release of Debian.
function(infer_add_codec_versions codec format library package)
  string(TOLOWER ${codec} name)
  file(GLOB sources media/${name}*.cpp media/${name}/*.cpp)
  file(GLOB installations ${INFER_CODEC_VERSIONS}/${name}/*)
  foreach(installation IN ITEMS host LISTS installations)
    set(soname ${INFER_${codec}_SONAME})
    set(headers ${INFER_${codec}_INCLUDE_DIR})
    if(NOT installation STREQUAL "host")
      file(GLOB files ${installation}/lib/lib${library}.so.*.*)
      string(REGEX MATCH "[^/]+\\.so\\.(0\\.)?[0-9]+" soname "${files}")
      set(headers ${installation}/include)
    endif()
    string(MAKE_C_IDENTIFIER infer_${soname} copy)
    add_library(${copy} OBJECT ${sources})
    set_target_properties(${copy} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
    target_link_libraries(${copy} PRIVATE infer_private_headers)
    target_compile_definitions(${copy} PRIVATE INFER_${codec}_LIBRARY="${soname}" ${name}_codec=${copy})
    target_compile_options(${copy} PRIVATE -I${headers} -fno-gnu-unique)
    # All of a copy's symbols but one become local, or the linker would mix the copies.
    add_custom_command(OUTPUT ${copy}.o DEPENDS ${copy} $<TARGET_OBJECTS:${copy}> VERBATIM
      COMMAND ${CMAKE_LINKER} --relocatable --force-group-allocation -o ${copy}.o $<TARGET_OBJECTS:${copy}>
      COMMAND ${CMAKE_OBJCOPY} --wildcard --keep-global-symbol=*${copy}* ${copy}.o)
    target_sources(infer_codec_versions PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${copy}.o)
    list(APPEND copies ${copy})
    string(PREPEND versions "{\"${soname}\", &${copy}}, ")
  endforeach()
  list(JOIN copies ", " copies)
  configure_file(${CMAKE_CURRENT_FUNCTION_LIST_DIR}/codec_versions.cpp.in ${name}_versions.cpp @ONLY)
  target_sources(infer_codec_versions PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${name}_versions.cpp)
  list(REMOVE_ITEM media_sources ${sources})
  set(media_sources ${media_sources} PARENT_SCOPE)
endfunction()

get_target_property(media_sources infer_media SOURCES)
infer_add_codec_versions(AVIF AVIF avif libavif-bin)
infer_add_codec_versions(JXL "JPEG XL" jxl libjxl-tools)
infer_add_codec_versions(VIDEO video avformat ffmpeg)
set_target_properties(infer_media PROPERTIES SOURCES "${media_sources}")
