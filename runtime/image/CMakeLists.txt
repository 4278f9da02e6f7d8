target_sources(infer_objects PRIVATE
  decode.cpp jpeg.cpp orientation.cpp png.cpp preprocess.cpp resize.cpp weighted_sums.cpp)
target_link_libraries(infer_objects PUBLIC dependency::codecs)

# A fused multiply-add would move the last bit of a filter weight away from Pillow's.
set_source_files_properties(resize.cpp TARGET_DIRECTORY infer_objects
                            PROPERTIES COMPILE_OPTIONS -ffp-contract=off)
