target_sources(engine_tests PRIVATE resources_test.cpp)
target_sources(picture_tests PRIVATE sandbox_test.cpp ${PROJECT_SOURCE_DIR}/runtime/base/os/linux/sandbox.cpp)
target_link_libraries(picture_tests PRIVATE dependency::seccomp)

# For pytest to preload.
add_library(shortage MODULE ../support/shortage.cpp)
target_compile_options(shortage PRIVATE -fno-sanitize=all)
target_link_libraries(shortage PRIVATE ${CMAKE_DL_LIBS} -fno-sanitize=all)
set_target_properties(shortage PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
