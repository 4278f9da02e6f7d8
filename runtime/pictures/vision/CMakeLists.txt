target_sources(infer_objects PRIVATE
  any_input.cpp classifier.cpp input_setup.cpp marks.cpp pdq.cpp pipeline.cpp predictor.cpp stages.cpp tiling.cpp
  heads/boxes.cpp heads/choice.cpp heads/classes.cpp heads/embeddings.cpp heads/images.cpp
  heads/output.cpp heads/ranges.cpp
  prepare/expected_values.cpp prepare/interpolate.cpp prepare/preparer.cpp prepare/preprocess.cpp
  prepare/recipe.cpp prepare/resize.cpp prepare/weighted_sums.cpp
  views/likeness.cpp views/regions.cpp views/views.cpp)

# A fused multiply-add would move the last bit of a filter weight away from Pillow's or OpenCV's.
set_source_files_properties(prepare/interpolate.cpp prepare/resize.cpp TARGET_DIRECTORY infer_objects
                            PROPERTIES COMPILE_OPTIONS -ffp-contract=off SKIP_PRECOMPILE_HEADERS ON)
