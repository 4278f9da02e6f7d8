cmake_minimum_required(VERSION 3.22)
project(infer VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "A lean runtime for ONNX convolutional networks")

include(CMakeDependentOption)
option(INFER_ENGINE_ONLY "Build only the engine, which runs tensors and needs no codec" OFF)
cmake_dependent_option(INFER_BUILD_TOOLS "Build the infer command" ${PROJECT_IS_TOP_LEVEL}
                       "NOT INFER_ENGINE_ONLY" OFF)
option(INFER_BUILD_PYTHON "Build the Python module; it needs the tools" OFF)
option(INFER_BUILD_TESTS "Build the tests" OFF)
option(INFER_INSTALL "Add the rules for installing" ${PROJECT_IS_TOP_LEVEL})
option(INFER_WARNINGS_AS_ERRORS "Fail the build on a compiler warning" OFF)
set(INFER_CUDA AUTO CACHE STRING "Build the CUDA back end: ON, OFF, or AUTO for where it can be")
set(INFER_BUNDLE "" CACHE PATH "For tools/release: a tree of libraries and notices to install too")
set(INFER_CODEC_VERSIONS "" CACHE PATH "For tools/release: other versions of the system's codecs")
set(INFER_SANITIZERS "" CACHE STRING "A list for -fsanitize=, such as address,undefined")

if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
  endif()
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
  set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
elseif(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  # A project that chose no build type still wants a fast runtime.
  add_compile_options(-O3 -DNDEBUG)
endif()
# An enclosing project's -ffast-math would drop the checks for NaN.
add_compile_options(-fno-fast-math -fno-semantic-interposition)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

if(INFER_SANITIZERS)
  # The vptr check opens a pipe, which a confined decoder may not.
  set(flags -fsanitize=${INFER_SANITIZERS} -fno-sanitize=vptr -fno-sanitize-recover=all
            -fno-omit-frame-pointer -D_GLIBCXX_ASSERTIONS)
  add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:${flags}>")
  add_link_options(-fsanitize=${INFER_SANITIZERS})
endif()

include(packaging/system.cmake)
add_subdirectory(third_party)
include(third_party/cuda.cmake)

# From here on, the code is ours. Indices are signed, so sign conversions are the one thing allowed.
set(flags -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-sign-conversion)
# GCC takes the sources in a unity build for headers, and would object to their private types.
list(APPEND flags $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
if(INFER_WARNINGS_AS_ERRORS)
  list(APPEND flags -Werror)
endif()
add_compile_options(${flags})

include(packaging/sources.cmake)
add_subdirectory(runtime)
if(INFER_CURL_SONAME AND NOT INFER_ENGINE_ONLY)
  add_subdirectory(models/hub)
endif()
if(INFER_BUILD_TOOLS OR INFER_BUILD_TESTS)
  add_subdirectory(tools/frontend)
  add_subdirectory(tools/server)
  add_subdirectory(tools/infer)
endif()
if(INFER_BUILD_PYTHON)
  add_subdirectory(tools/python)
endif()
if(INFER_INSTALL)
  add_subdirectory(packaging)
endif()
if(INFER_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
