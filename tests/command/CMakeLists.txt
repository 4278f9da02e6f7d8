add_infer_test(command_tests "${whole_library}" . EXCEPT shared_data_test.cpp)
target_include_directories(command_tests PRIVATE ${PROJECT_SOURCE_DIR}/tools/infer)
add_dependencies(command_tests infer_command)

if(INFER_SHARED_DATA)
  target_sources(command_tests PRIVATE shared_data_test.cpp)
  set_source_files_properties(shared_data_test.cpp PROPERTIES
                              COMPILE_DEFINITIONS INFER_SHARED_DATA="${INFER_SHARED_DATA}")
endif()
