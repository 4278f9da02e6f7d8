include(GoogleTest)

set(INFER_SHARED_DATA "" CACHE PATH "Trained models and pictures for the extra tests")

# The tests themselves do little work, and GoogleTest's templates are slow to optimise.
add_compile_options(-O0)

add_library(infer_test_support STATIC)
infer_add_folders(infer_test_support support SPLIT 2 EXCEPT
  support/emulated_products.cpp support/hide_library.cpp
  support/narrow_sets.cpp support/other_cudnn.cpp support/shortage.cpp support/zoo.cpp
  support/animations.cpp support/pictures.cpp)
infer_add_folders(infer_test_support support/${INFER_OS} EXCEPT support/${INFER_OS}/allocations.cpp)
target_sources(infer_test_support PRIVATE support/animations.cpp support/pictures.cpp)
set_source_files_properties(support/animations.cpp support/pictures.cpp PROPERTIES UNITY_GROUP pictures)
target_include_directories(infer_test_support PUBLIC .)
target_link_libraries(infer_test_support PUBLIC infer_private_headers dependency::codecs
                      dependency::gtest dependency::onnx)
target_compile_definitions(infer_test_support
                           PRIVATE INFER_COMMAND_FOLDER="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")

# A test program, made of the sources in the folders that follow `library`.
function(add_infer_test name library)
  add_executable(${name})
  infer_add_folders(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE infer_test_support ${library})
  if(NOT WIN32)  # There it must lie beside the DLLs.
    set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  endif()
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES)
endfunction()
set(whole_library infer::infer dependency::fmt)

find_path(INFER_ONNX_TEST_DATA node/test_relu/model.onnx PATHS /usr/share/libonnx-testdata/data
          DOC "ONNX's backend test data" NO_CMAKE_FIND_ROOT_PATH REQUIRED)
add_infer_test(engine_tests infer::engine_static base cpu gpu graph onnx ops passes plan session)
target_sources(engine_tests PRIVATE support/${INFER_OS}/allocations.cpp)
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

# pytest builds these against an installed tree. This target shows them to clang-tidy and editors.
add_library(infer_consumers OBJECT EXCLUDE_FROM_ALL)
file(GLOB consumers package/*.cpp ../tools/examples/*.cpp)
target_sources(infer_consumers PRIVATE ${consumers})
target_link_libraries(infer_consumers PRIVATE infer::infer)

add_infer_test(picture_tests "${whole_library}" c config media moderation vision)
target_compile_definitions(picture_tests PRIVATE $<TARGET_PROPERTY:infer_media,INTERFACE_COMPILE_DEFINITIONS>)
target_include_directories(picture_tests SYSTEM PRIVATE
                           $<TARGET_PROPERTY:infer_media,INTERFACE_INCLUDE_DIRECTORIES>)

foreach(folder cpu options ${INFER_OS})
  add_subdirectory(${folder})
endforeach()
if(WIN32)  # The rest needs a POSIX shell, libFuzzer or preloading.
  return()
endif()
add_subdirectory(command)
add_subdirectory(fuzz)
if(INFER_HAS_CUDA)
  add_subdirectory(cuda)
endif()
