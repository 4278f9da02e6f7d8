target_sources(infer_objects PRIVATE
  animation.cpp bmp.cpp decoder.cpp formats.cpp frame_source.cpp jpeg.cpp orientation.cpp picture.cpp
  picture_view.cpp png.cpp png_writer.cpp reader.cpp)
target_link_libraries(infer_objects PUBLIC dependency::codecs)

# Only these files learn which optional codecs there are, so a new one rebuilds little.
get_property(codecs GLOBAL PROPERTY INFER_FOUND_CODECS)
foreach(codec IN LISTS codecs)
  string(TOLOWER ${codec}.cpp source)
  target_sources(infer_objects PRIVATE ${source})
  set_property(SOURCE formats.cpp ${source} TARGET_DIRECTORY infer_objects APPEND PROPERTY
               COMPILE_DEFINITIONS INFER_${codec}_LIBRARY="${INFER_${codec}_SONAME}")
  target_include_directories(infer_objects SYSTEM PRIVATE ${INFER_${codec}_INCLUDE_DIR})
endforeach()
