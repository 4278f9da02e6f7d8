# The simulated GPU takes the driver's name, so that the loader finds it when it is preloaded.
set(simulator ${PROJECT_SOURCE_DIR}/tests/support/simulated_gpu)
set(simulator_folder ${PROJECT_BINARY_DIR}/tests/simulated_gpu)
add_library(simulated_gpu SHARED)
infer_add_folders(simulated_gpu ${simulator})
target_include_directories(simulated_gpu PRIVATE .. ${PROJECT_SOURCE_DIR}/runtime)
target_link_libraries(simulated_gpu PRIVATE dependency::cuda_headers ${CMAKE_DL_LIBS})
target_compile_options(simulated_gpu PRIVATE -O2 -fopenmp-simd -fno-strict-aliasing)
target_compile_definitions(simulated_gpu PRIVATE
  SIMULATED_PROFILES="${CMAKE_CURRENT_SOURCE_DIR}/profiles"
  SIMULATED_CUBLAS="${simulator_folder}/libcublasLt.so.99")
set_target_properties(simulated_gpu PROPERTIES OUTPUT_NAME cuda SOVERSION 1
                                               LIBRARY_OUTPUT_DIRECTORY ${simulator_folder})
file(MAKE_DIRECTORY ${simulator_folder})
file(CREATE_LINK libcuda.so.1 ${simulator_folder}/libnvidia-ml.so.1 SYMBOLIC)
file(CONFIGURE OUTPUT empty.cpp CONTENT "")
add_library(simulated_cublas SHARED ${CMAKE_CURRENT_BINARY_DIR}/empty.cpp)
target_link_libraries(simulated_cublas PRIVATE -Wl,--no-as-needed simulated_gpu)
set_target_properties(simulated_cublas PROPERTIES OUTPUT_NAME cublasLt SOVERSION 99
                                                  LIBRARY_OUTPUT_DIRECTORY ${simulator_folder})

add_library(hide_library MODULE ../support/hide_library.cpp)
target_compile_options(hide_library PRIVATE -fno-sanitize=all)
target_link_options(hide_library PRIVATE -fno-sanitize=all)
add_library(other_cudnn MODULE ../support/other_cudnn.cpp)
set_target_properties(hide_library other_cudnn PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${simulator_folder})

add_library(infer_test_zoo OBJECT ../support/zoo.cpp)
target_link_libraries(infer_test_zoo PUBLIC infer_test_support)
target_compile_options(infer_test_zoo PRIVATE -O2)
target_compile_definitions(infer_test_zoo PRIVATE INFER_GRAPHS="${PROJECT_SOURCE_DIR}/models/graphs")

# Real cuDNN and no simulation.
add_infer_test(planning_tests infer::engine_static)
target_sources(planning_tests PRIVATE planning_test.cpp)
target_link_libraries(planning_tests PRIVATE infer_test_zoo)
target_compile_definitions(planning_tests
                           PRIVATE INFER_PROFILES="${CMAKE_CURRENT_SOURCE_DIR}/profiles")

# The library in this process, and the command in others, on the simulated GPU.
add_infer_test(gpu_tests "${whole_library}" . EXCEPT cases_test.cpp planning_test.cpp team_test.cpp)
target_sources(gpu_tests PRIVATE team_test.cpp ${PROJECT_SOURCE_DIR}/runtime/engine/cuda/order.cpp)
target_link_libraries(gpu_tests PRIVATE infer_test_zoo simulated_gpu dependency::cuda_headers)
add_dependencies(gpu_tests infer_command)
target_compile_definitions(gpu_tests PRIVATE SIMULATOR_FOLDER="${simulator_folder}"
                           CUDNN_FOLDER="${INFER_CUDNN_FOLDER}"
                           INFER_PROFILES="${CMAKE_CURRENT_SOURCE_DIR}/profiles")
foreach(program engine_tests planning_tests gpu_tests)
  add_dependencies(${program} infer_cuda infer_probe simulated_cublas hide_library other_cudnn)
endforeach()

# The cases that every back end must pass. tools/gpu-check runs the same on a real GPU.
target_sources(engine_tests PRIVATE cases_test.cpp)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS operator_cases.txt)
file(STRINGS operator_cases.txt lines REGEX "^[^#]")
foreach(line IN LISTS lines)
  separate_arguments(line)
  list(POP_FRONT line precision filter)
  add_test(NAME SimulatedGpu.OperatorCases.${precision}
           COMMAND engine_tests --gtest_filter=${filter})
  set_property(TEST SimulatedGpu.OperatorCases.${precision} PROPERTY ENVIRONMENT
               INFER_TEST_GPU=${precision} LD_PRELOAD=${simulator_folder}/libcuda.so.1
               ASAN_OPTIONS=verify_asan_link_order=0)
endforeach()
# As in the check's sanitizer stage. AddressSanitizer then sees an overrun here too.
set_property(TEST SimulatedGpu.OperatorCases.tf32 SimulatedGpu.OperatorCases.fp16 APPEND
             PROPERTY ENVIRONMENT INFER_TEST_GPU_BLOCKS=apart)
