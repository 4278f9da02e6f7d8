add_library(infer_kernels STATIC)

# Compiles the kernels once more, with the given flags. isa.h explains the precautions.
function(add_instruction_set name)
  set(target infer_kernels_${name})
  add_library(${target} OBJECT
    activate.cpp arrays.cpp dense.cpp depthwise.cpp kernel_set.cpp multiply.cpp pool.cpp
    product.cpp transpose.cpp winograd.cpp)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/runtime)
  target_compile_definitions(${target} PRIVATE INFER_ISA=${name} INFER_ISA_NAME="${name}"
                             Eigen=Eigen_${name} EIGEN_DONT_PARALLELIZE EIGEN_MPL2_ONLY)
  target_compile_options(${target} PRIVATE -O3 ${ARGN})
  target_link_libraries(${target} PRIVATE dependency::eigen)
  target_sources(infer_kernels PRIVATE $<TARGET_OBJECTS:${target}>)
endfunction()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  add_instruction_set(neon)
else()
  add_instruction_set(baseline)
  add_instruction_set(avx2 -mavx2 -mfma)
endif()
