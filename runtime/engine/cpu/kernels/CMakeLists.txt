add_library(infer_kernels STATIC)

set(tuned activate.cpp byte_products.cpp convert.cpp depthwise.cpp exact_winograd.cpp finish.cpp
          float_products.cpp instruction_set.cpp int16.cpp int16_products.cpp pool.cpp transpose.cpp
          winograd.cpp)
set(general arrays.cpp combine.cpp multiply.cpp normalize.cpp resample.cpp)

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
  target_sources(infer_kernels PRIVATE $<TARGET_OBJECTS:${target}>)
endfunction()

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
