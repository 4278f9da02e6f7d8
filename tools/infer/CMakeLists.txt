add_executable(infer_command
  arguments.cpp bench.cpp cache.cpp commands.cpp comparison.cpp csv.cpp doctor.cpp file_kind.cpp
  hash.cpp input_shapes.cpp inspect.cpp main.cpp models.cpp moderate.cpp output_folder.cpp
  outputs.cpp peak.cpp
  picture_file.cpp picture_run.cpp picture_sample.cpp picture_walk.cpp predict.cpp progress.cpp
  quantize.cpp quantize_report.cpp report.cpp run.cpp signals.cpp
  evaluate/evaluate.cpp evaluate/evidence.cpp evaluate/findings.cpp evaluate/measures.cpp
  evaluate/page.cpp)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS evaluate/page.html)
file(READ evaluate/page.html page)
configure_file(evaluate/report_page.h.in report_page.h @ONLY)
target_include_directories(infer_command PRIVATE . ${CMAKE_CURRENT_BINARY_DIR})
# The time goes in the library.
target_compile_options(infer_command PRIVATE $<$<CONFIG:Release>:-O1>)
target_precompile_headers(infer_command PRIVATE ${common_headers})
set_source_files_properties(peak.cpp PROPERTIES COMPILE_OPTIONS "-O2;-ffp-contract=fast"
                                                SKIP_PRECOMPILE_HEADERS ON)
set_target_properties(infer_command PROPERTIES OUTPUT_NAME infer)
target_link_libraries(infer_command PRIVATE infer_frontend infer_quantize dependency::json
                      dependency::threads)
add_dependencies(infer_command infer_server)  # It starts that program, and links none of it.
