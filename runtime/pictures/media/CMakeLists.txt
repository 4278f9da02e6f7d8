target_sources(infer_objects PRIVATE
  animation.cpp bmp.cpp byte_source.cpp colour.cpp decoder.cpp formats.cpp frame_source.cpp jpeg.cpp
  orientation.cpp picture.cpp picture_view.cpp png.cpp image_file.cpp reader.cpp
  confined/channel.cpp confined/confined_frames.cpp confined/process.cpp)
target_link_libraries(infer_objects PUBLIC dependency::codecs)

# Only these files learn which libraries there are, so a new one rebuilds little.
function(infer_use_library name)
  set_property(SOURCE ${ARGN} TARGET_DIRECTORY infer_objects APPEND PROPERTY
               COMPILE_DEFINITIONS INFER_${name}_LIBRARY="${INFER_${name}_SONAME}")
  target_include_directories(infer_objects SYSTEM PRIVATE ${INFER_${name}_INCLUDE_DIR})
endfunction()

infer_use_library(LCMS colour.cpp)
get_property(codecs GLOBAL PROPERTY INFER_FOUND_CODECS)
foreach(codec IN LISTS codecs)
  string(TOLOWER ${codec}.cpp sources)
  if(codec STREQUAL VIDEO)
    set(sources video/container.cpp video/scenes.cpp video/track.cpp video/video.cpp)
  elseif(codec STREQUAL TIFF)
    list(APPEND sources tiff_samples.cpp)
  endif()
  target_sources(infer_objects PRIVATE ${sources})
  infer_use_library(${codec} formats.cpp ${sources})
endforeach()

# The library looks for it beside its own file. It starts sooner without the rest of the library.
add_executable(infer_decoder confined/decoder_main.cpp confined/sandbox.cpp)
target_include_directories(infer_decoder PRIVATE .. ../include)
target_link_libraries(infer_decoder PRIVATE
  "$<FILTER:$<TARGET_OBJECTS:infer_objects>,INCLUDE,infer_objects.dir/(./)?(base|media)/>"
  dependency::codecs dependency::fmt dependency::nettle dependency::seccomp dependency::threads
  ${CMAKE_DL_LIBS})
target_link_options(infer_decoder PRIVATE LINKER:--as-needed)
add_dependencies(infer_decoder infer_objects)
cmake_path(GET CMAKE_CURRENT_BINARY_DIR PARENT_PATH folder)
if(CMAKE_LIBRARY_OUTPUT_DIRECTORY)
  set(folder ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
endif()
set_target_properties(infer_decoder PROPERTIES OUTPUT_NAME infer-decoder
                                               RUNTIME_OUTPUT_DIRECTORY ${folder})
