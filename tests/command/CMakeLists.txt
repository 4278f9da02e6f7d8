add_infer_test(command_tests command_test.cpp ordered_map_test.cpp)
target_link_libraries(command_tests PRIVATE infer_test_command infer_test_pictures)
target_include_directories(command_tests PRIVATE ${PROJECT_SOURCE_DIR}/tools/infer)

if(INFER_SHARED_DATA)
  target_sources(command_tests PRIVATE shared_data_test.cpp)
  set_source_files_properties(shared_data_test.cpp PROPERTIES
                              COMPILE_DEFINITIONS INFER_SHARED_DATA="${INFER_SHARED_DATA}")
endif()
