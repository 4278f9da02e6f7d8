# The module and its probe. Both hold the static engine, so they serve a host of any library.
cmake_path(SET folder NORMALIZE ${library_folder}/${INFER_CUDA_SUBFOLDER})
set(CMAKE_CXX_VISIBILITY_PRESET hidden)

# The kernels. An architecture is such as 80-real, 90-virtual, or 90 for both.
set(nvcc_flags -std=c++20 --threads=2 --expt-relaxed-constexpr --compress-mode=size)
if(CUDAToolkit_VERSION VERSION_LESS 12.8)
  list(POP_BACK nvcc_flags)
endif()
if(INFER_WARNINGS_AS_ERRORS)
  list(APPEND nvcc_flags --Werror=all-warnings)
endif()
set(oldest "")
foreach(architecture IN LISTS INFER_CUDA_ARCHITECTURES)
  if(NOT architecture MATCHES "^([0-9]+)(-real|-virtual)?$")
    message(FATAL_ERROR "CMAKE_CUDA_ARCHITECTURES takes numbers such as 86, not '${architecture}'")
  endif()
  set(number ${CMAKE_MATCH_1})
  if(NOT CMAKE_MATCH_2 STREQUAL "-virtual")
    list(APPEND nvcc_flags -gencode=arch=compute_${number},code=sm_${number})
  endif()
  if(NOT CMAKE_MATCH_2 STREQUAL "-real")
    list(APPEND nvcc_flags -gencode=arch=compute_${number},code=compute_${number})
  endif()
  if(NOT oldest)
    set(oldest ${number})
  endif()
endforeach()
set(fatbin ${CMAKE_CURRENT_BINARY_DIR}/kernels.fatbin)
add_custom_command(OUTPUT ${fatbin} DEPENDS kernels/kernels.cu DEPFILE ${fatbin}.d VERBATIM
  COMMAND ${INFER_NVCC} --fatbin ${nvcc_flags} -Wno-deprecated-gpu-targets -MD -MF ${fatbin}.d
          -I${PROJECT_SOURCE_DIR}/runtime -o ${fatbin} ${CMAKE_CURRENT_SOURCE_DIR}/kernels/kernels.cu)
set_source_files_properties(launcher.cpp PROPERTIES OBJECT_DEPENDS ${fatbin}
                            COMPILE_DEFINITIONS
  "INFER_FATBIN=\"${fatbin}\";INFER_CONSTANTS_SECTION=\"${INFER_CONSTANTS_SECTION}\"")

add_library(infer_cuda_driver OBJECT driver.cpp)
target_compile_definitions(infer_cuda_driver PRIVATE INFER_OLDEST_ARCHITECTURE=${oldest})
target_link_libraries(infer_cuda_driver PUBLIC infer_engine_static infer_private_headers
                      dependency::cuda_headers)

add_library(infer_cuda MODULE launcher.cpp)
infer_add_folders(infer_cuda . SPLIT 2 EXCEPT driver.cpp launcher.cpp probe_main.cpp)
target_link_libraries(infer_cuda PRIVATE infer_cuda_driver dependency::cuda)
target_link_options(infer_cuda PRIVATE LINKER:--exclude-libs,ALL)
# The core loads NVIDIA's libraries first, so the module needs no path to them.
set_target_properties(infer_cuda PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${folder} SKIP_BUILD_RPATH ON)

add_executable(infer_probe probe_main.cpp ${INFER_PROGRAM_RESOURCES})
target_compile_options(infer_probe PRIVATE $<$<CONFIG:Release>:-O1>)
target_link_libraries(infer_probe PRIVATE infer_cuda_driver)
set_target_properties(infer_probe PROPERTIES OUTPUT_NAME infer-probe
                                             RUNTIME_OUTPUT_DIRECTORY ${folder})
