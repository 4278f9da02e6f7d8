include(GoogleTest)

set(INFER_SHARED_DATA "" CACHE PATH "A folder with the trained models and pictures of the extra tests")

# The tests themselves do little work, and GoogleTest's templates are slow to optimise.
add_compile_options(-O0)

add_library(infer_test_support OBJECT support/model_builder.cpp support/scratch_folder.cpp)
target_include_directories(infer_test_support PUBLIC .)
target_link_libraries(infer_test_support PUBLIC infer_objects dependency::gtest)

# A test program with access to the library's insides.
function(add_infer_test name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE infer_test_support infer_objects)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES)
endfunction()

include(picture_tests.cmake)
