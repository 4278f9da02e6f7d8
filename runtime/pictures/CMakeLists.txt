add_library(infer_media OBJECT)
target_link_libraries(infer_media PUBLIC dependency::codecs PRIVATE infer_private_headers)

# A codec's sources are named after it, as in gif.cpp or tiff_samples.cpp.
get_property(codecs GLOBAL PROPERTY INFER_FOUND_CODECS)
set(unused media/confined/decoder_main.cpp)
foreach(codec IN LISTS INFER_ALL_CODECS)
  string(TOLOWER ${codec} name)
  if(NOT codec IN_LIST codecs)
    file(GLOB sources RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} media/${name}*.cpp media/${name}/*.cpp)
    list(APPEND unused ${sources})
  endif()
endforeach()
foreach(codec LCMS ${codecs})
  target_compile_definitions(infer_media PUBLIC INFER_${codec}_LIBRARY="${INFER_${codec}_SONAME}")
  target_include_directories(infer_media SYSTEM PUBLIC ${INFER_${codec}_INCLUDE_DIR})
endforeach()
infer_add_folders(infer_media media SPLIT 2 EXCEPT ${unused})
infer_add_folders(infer_media media/confined media/containers media/video EXCEPT ${unused})
if(INFER_CODEC_VERSIONS)
  include(${PROJECT_SOURCE_DIR}/packaging/release/linux/codec_versions.cmake)
endif()

add_library(infer_vision OBJECT)
infer_add_folders(infer_vision vision vision/heads vision/prepare vision/views)
target_link_libraries(infer_vision PRIVATE infer_private_headers)
# A fused multiply-add would move the last bit of a filter weight away from Pillow's or OpenCV's.
target_compile_options(infer_vision PRIVATE -ffp-contract=off)

add_library(infer_policy OBJECT)
infer_add_folders(infer_policy config moderation COLD EXCEPT moderation/hash_list.cpp)
target_link_libraries(infer_policy PUBLIC dependency::csv dependency::yaml PRIVATE infer_private_headers)
target_sources(infer_vision PRIVATE moderation/hash_list.cpp)  # Its search needs full optimisation.

set(picture_objects infer_media infer_vision infer_policy PARENT_SCOPE)

# The decoder starts sooner without the rest of the library.
add_executable(infer_decoder media/confined/decoder_main.cpp ../base/os/${INFER_OS}/sandbox.cpp)
target_link_libraries(infer_decoder PRIVATE infer_base infer_media infer_private_headers
                      dependency::fmt dependency::seccomp ${system_libraries})
target_link_options(infer_decoder PRIVATE LINKER:--as-needed)
set_target_properties(infer_decoder PROPERTIES OUTPUT_NAME infer-decoder
                                               RUNTIME_OUTPUT_DIRECTORY ${library_folder})
