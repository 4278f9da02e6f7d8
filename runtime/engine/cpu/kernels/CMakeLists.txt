file(GLOB tuned CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
set(general arrays.cpp combine.cpp multiply.cpp normalize.cpp resample.cpp)
list(REMOVE_ITEM tuned ${general})

# Compiles the SOURCES once more, with the given FLAGS. isa.h explains the precautions.
function(add_instruction_set name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;FLAGS")
  set(target infer_kernels_${name})
  add_library(${target} OBJECT ${arg_SOURCES})
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/runtime)
  # With its fast math, Eigen's square root of infinity is NaN.
  target_compile_definitions(${target} PRIVATE INFER_ISA=${name} INFER_ISA_NAME="${name}"
                             Eigen=Eigen_${name} EIGEN_DONT_PARALLELIZE EIGEN_FAST_MATH=0
                             EIGEN_MPL2_ONLY)
  if(INFER_SANITIZERS)
    target_compile_definitions(${target} PRIVATE INFER_SANITIZED)
    target_compile_options(${target} PRIVATE -O1 ${arg_FLAGS})
  else()
    target_compile_options(${target} PRIVATE -O3 ${arg_FLAGS})
  endif()
  target_link_libraries(${target} PRIVATE dependency::eigen)
  set_target_properties(${target} PROPERTIES CXX_VISIBILITY_PRESET hidden
                                             UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  set(instruction_sets ${instruction_sets} ${target} PARENT_SCOPE)
endfunction()

file(GLOB products RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *_products.cpp)
set_source_files_properties(${general} PROPERTIES UNITY_GROUP general)
set_source_files_properties(${tuned} PROPERTIES UNITY_GROUP tuned)
set_source_files_properties(${products} PROPERTIES UNITY_GROUP products)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  add_instruction_set(neon SOURCES ${tuned} ${general})
else()
  add_instruction_set(baseline SOURCES ${tuned} ${general})
  add_instruction_set(avx2 SOURCES ${tuned} ${general} FLAGS -mavx2 -mfma)
  add_instruction_set(avx512 SOURCES ${tuned}
                      FLAGS -mavx512f -mavx512bw -mavx512dq -mavx512vl -mfma)
  # GCC 12 warns of the undefined vectors in its own AVX-512 intrinsics.
  target_compile_options(infer_kernels_avx512 PRIVATE
                         "$<$<CXX_COMPILER_ID:GNU>:-Wno-uninitialized;-Wno-maybe-uninitialized>")
  # Editors and clang-tidy need each source once.
  set_target_properties(infer_kernels_baseline infer_kernels_avx512 PROPERTIES
                        EXPORT_COMPILE_COMMANDS OFF)
endif()
set(instruction_sets ${instruction_sets} PARENT_SCOPE)
