# The simulated GPU takes the driver's name, so that the loader finds it when it is preloaded.
set(simulator ${PROJECT_SOURCE_DIR}/tests/support/simulated_gpu)
set(simulator_folder ${PROJECT_BINARY_DIR}/tests/simulated_gpu)
add_library(simulated_gpu SHARED
  ${simulator}/cublas.cpp ${simulator}/cudnn.cpp ${simulator}/driver.cpp ${simulator}/machine.cpp
  ${simulator}/operations.cpp ${simulator}/runtime.cpp)
target_include_directories(simulated_gpu PRIVATE .. ${PROJECT_SOURCE_DIR}/runtime)
target_link_libraries(simulated_gpu PRIVATE dependency::cuda_headers ${CMAKE_DL_LIBS})
target_compile_options(simulated_gpu PRIVATE -O2 -fopenmp-simd)
target_compile_definitions(simulated_gpu
                           PRIVATE SIMULATED_PROFILE="${CMAKE_CURRENT_SOURCE_DIR}/profiles/h100.json")
set_target_properties(simulated_gpu PROPERTIES OUTPUT_NAME cuda SOVERSION 1
                                               LIBRARY_OUTPUT_DIRECTORY ${simulator_folder})
file(MAKE_DIRECTORY ${simulator_folder})
file(CREATE_LINK libcuda.so.1 ${simulator_folder}/libnvidia-ml.so.1 SYMBOLIC)

# The test programs hold the core, so they look for the module beside themselves.
file(CREATE_LINK ../lib/infer-cuda ${PROJECT_BINARY_DIR}/tests/infer-cuda SYMBOLIC)

add_library(hide_library MODULE ../support/hide_library.cpp)
target_compile_options(hide_library PRIVATE -fno-sanitize=all)
target_link_options(hide_library PRIVATE -fno-sanitize=all)
set_target_properties(hide_library PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${simulator_folder})
