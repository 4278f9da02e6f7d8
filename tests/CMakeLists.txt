include(GoogleTest)

set(INFER_SHARED_DATA "" CACHE PATH "Trained models and pictures for the extra tests")

# The tests themselves do little work, and GoogleTest's templates are slow to optimise.
add_compile_options(-O0)
# Programs get -fPIC in place of -fPIE, so that they can share the precompiled headers.
set(CMAKE_POSITION_INDEPENDENT_CODE OFF)
add_compile_options(-fPIC)

add_library(infer_test_support OBJECT support/model_builder.cpp support/scratch_folder.cpp)
target_include_directories(infer_test_support PUBLIC .)
target_link_libraries(infer_test_support PUBLIC infer_objects dependency::gtest dependency::onnx)
target_precompile_headers(infer_test_support PRIVATE ${common_headers} <random> <gmock/gmock.h>)

# Those that hold the library themselves look for its decoder beside their own file.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
file(CREATE_LINK ../lib/infer-decoder ${PROJECT_BINARY_DIR}/tests/infer-decoder SYMBOLIC)

# A test program with access to the library's insides.
function(add_infer_test name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE infer_test_support infer_objects)
  target_precompile_headers(${name} REUSE_FROM infer_test_support)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES)
endfunction()

add_library(infer_test_harness OBJECT
  support/harness.cpp support/quantized_model.cpp support/random_quantized_graph.cpp)
target_link_libraries(infer_test_harness PUBLIC infer_test_support)

add_library(infer_test_command OBJECT support/command.cpp)
target_link_libraries(infer_test_command PUBLIC infer_test_support)
target_compile_definitions(infer_test_command
                           PRIVATE INFER_COMMAND_FOLDER="$<TARGET_FILE_DIR:infer_command>")
add_dependencies(infer_test_command infer_command)

find_path(INFER_ONNX_TEST_DATA node/test_relu/model.onnx PATHS /usr/share/libonnx-testdata/data
          DOC "ONNX's backend test data" REQUIRED)
add_infer_test(engine_tests
  base/threads_test.cpp engine/precision_test.cpp engine/session_test.cpp engine/vault_test.cpp engine/verify_test.cpp
  graph/tensor_test.cpp onnx/import_test.cpp ops/conformance_test.cpp ops/table_test.cpp
  ops/values_test.cpp plan/arena_test.cpp support/allocations.cpp gpu/cache_test.cpp
  support/random_graph.cpp)
target_link_libraries(engine_tests PRIVATE infer_test_harness)
target_compile_definitions(engine_tests PRIVATE ONNX_TEST_DATA="${INFER_ONNX_TEST_DATA}"
                           OPERATORS_PAGE="${PROJECT_SOURCE_DIR}/docs/operators.md")
# Compiled in, since the GPU bundle takes the program to another host.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ops/refusals/debian.txt)
file(READ ops/refusals/debian.txt refusals)
file(CONFIGURE OUTPUT debian_refusals.inc CONTENT "R\"(\n@refusals@)\"" @ONLY)
target_include_directories(engine_tests PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
if(INFER_SANITIZERS)
  target_compile_definitions(engine_tests PRIVATE INFER_SANITIZED)
endif()

# For pytest to preload.
add_library(shortage MODULE support/shortage.cpp)
target_compile_options(shortage PRIVATE -fno-sanitize=all)
target_link_libraries(shortage PRIVATE ${CMAKE_DL_LIBS} -fno-sanitize=all)
set_target_properties(shortage PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

# pytest builds these against an installed tree. This target shows them to clang-tidy and editors.
add_library(infer_consumers OBJECT EXCLUDE_FROM_ALL
  package/host.cpp ../tools/examples/classify.cpp ../tools/examples/moderate.cpp
  ../tools/examples/workers.cpp)
target_link_libraries(infer_consumers PRIVATE infer::infer)

foreach(folder passes cpu media options command fuzz)
  add_subdirectory(${folder})
endforeach()
if(INFER_HAS_CUDA)
  add_subdirectory(cuda)
endif()
