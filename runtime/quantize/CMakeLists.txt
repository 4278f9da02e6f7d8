# Only the command calibrates, so this stays out of the shared library. It runs networks through
# that library, and takes a copy of what the library hides: the way from a file to a graph.
set(hidden "infer_objects.dir.*/(base|graph|onnx|ops|passes)/")
add_library(infer_quantize STATIC EXCLUDE_FROM_ALL
  description.cpp histogram.cpp layers.cpp observe.cpp onnx_writer.cpp pairs.cpp portable.cpp
  qdq.cpp quantizer.cpp sensitivity.cpp weights.cpp
  "$<FILTER:$<TARGET_OBJECTS:infer_objects>,INCLUDE,${hidden}>")
target_precompile_headers(infer_quantize PRIVATE ${common_headers})
target_include_directories(infer_quantize PUBLIC ..)
target_link_libraries(infer_quantize PUBLIC infer::infer PRIVATE dependency::fmt dependency::json
                      dependency::nettle dependency::protozero dependency::threads)
# Or the library would call the command's copies in place of its own.
target_link_options(infer_quantize INTERFACE LINKER:--exclude-libs,ALL)
