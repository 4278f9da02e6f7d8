# The module and its probe. The core looks for them in a folder beside its own file.
set(folder ${CMAKE_CURRENT_BINARY_DIR}/../infer-cuda)
if(CMAKE_LIBRARY_OUTPUT_DIRECTORY)
  set(folder ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/infer-cuda)
endif()

# Both take what they need of the core from an archive, since the library exports only its API.
add_library(infer_archive STATIC)
target_link_libraries(infer_archive PUBLIC infer_objects)

add_library(infer_cuda_driver OBJECT driver.cpp)
target_link_libraries(infer_cuda_driver PUBLIC infer_archive dependency::cuda_headers)

add_library(infer_cuda MODULE
  arena.cpp candidates.cpp convolution.cpp device.cpp entrance.cpp executor.cpp launches.cpp
  lower.cpp memory.cpp module.cpp overflow.cpp product.cpp program.cpp replay.cpp selection.cpp
  staging.cpp status.cpp weights.cpp kernels/launch.cu)
list(TRANSFORM common_headers REPLACE "<(.+)>" "$<$<COMPILE_LANGUAGE:CXX>:<\\1$<ANGLE-R>>")
target_precompile_headers(infer_cuda PRIVATE ${common_headers})
target_compile_definitions(infer_cuda PRIVATE INFER_VERSION="${PROJECT_VERSION}")
target_link_libraries(infer_cuda PRIVATE infer_cuda_driver dependency::cuda)
target_link_options(infer_cuda PRIVATE LINKER:--exclude-libs,ALL)
# The core loads NVIDIA's libraries first, so the module needs no path to them.
set_target_properties(infer_cuda PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${folder} SKIP_BUILD_RPATH ON CUDA_STANDARD 17
  CUDA_RUNTIME_LIBRARY None CUDA_VISIBILITY_PRESET hidden LINKER_LANGUAGE CXX)

add_executable(infer_probe probe_main.cpp)
target_link_libraries(infer_probe PRIVATE infer_cuda_driver)
set_target_properties(infer_probe PROPERTIES OUTPUT_NAME infer-probe
                                             RUNTIME_OUTPUT_DIRECTORY ${folder})
