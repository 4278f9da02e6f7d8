# A project of its own, to build against an installed infer:
#   cmake -S tools/examples -B examples -DCMAKE_PREFIX_PATH=PREFIX && cmake --build examples
cmake_minimum_required(VERSION 3.22)
project(infer_examples LANGUAGES C CXX)

find_package(infer 0.1 REQUIRED)
find_package(Threads REQUIRED)

add_executable(classify classify.cpp)
target_link_libraries(classify PRIVATE infer::infer)

add_executable(workers workers.cpp)
target_link_libraries(workers PRIVATE infer::infer Threads::Threads)

add_executable(moderate moderate.cpp)
target_link_libraries(moderate PRIVATE infer::infer Threads::Threads)

add_executable(classify_c classify.c)
target_link_libraries(classify_c PRIVATE infer::infer)

add_executable(by_name by_name.cpp)
target_link_libraries(by_name PRIVATE infer::hub)

add_executable(tensors tensors.cpp)
target_link_libraries(tensors PRIVATE infer::engine)

add_executable(tensors_static tensors.cpp)
target_link_libraries(tensors_static PRIVATE infer::engine_static)
