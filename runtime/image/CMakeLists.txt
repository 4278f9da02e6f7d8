target_sources(infer_objects PRIVATE
  animation.cpp bmp.cpp decoder.cpp formats.cpp interpolate.cpp jpeg.cpp orientation.cpp picture.cpp
  png.cpp png_writer.cpp preprocess.cpp reader.cpp resize.cpp weighted_sums.cpp)
target_link_libraries(infer_objects PUBLIC dependency::codecs)

# A fused multiply-add would move the last bit of a filter weight away from Pillow's or OpenCV's.
set_source_files_properties(interpolate.cpp resize.cpp TARGET_DIRECTORY infer_objects
                            PROPERTIES COMPILE_OPTIONS -ffp-contract=off)
