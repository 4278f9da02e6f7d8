add_executable(infer_command
  cache.cpp csv.cpp doctor.cpp
  arguments.cpp bench.cpp classify.cpp input_shapes.cpp inspect.cpp main.cpp picture_walk.cpp
  peak.cpp progress.cpp report.cpp run.cpp terminal.cpp)
set_source_files_properties(peak.cpp PROPERTIES COMPILE_OPTIONS "-O2;-ffp-contract=fast")
set_target_properties(infer_command PROPERTIES OUTPUT_NAME infer)
target_link_libraries(infer_command PRIVATE infer::infer dependency::cli dependency::fmt
                      dependency::json dependency::threads)
