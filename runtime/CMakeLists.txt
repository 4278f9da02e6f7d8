add_library(infer_headers INTERFACE)
target_include_directories(infer_headers INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_compile_features(infer_headers INTERFACE cxx_std_20)
set_target_properties(infer_headers PROPERTIES EXPORT_NAME headers)

# For our own code, which may also include the private headers.
add_library(infer_private_headers INTERFACE)
target_include_directories(infer_private_headers INTERFACE .)
target_compile_definitions(infer_private_headers INTERFACE INFER_VERSION="${PROJECT_VERSION}")
target_link_libraries(infer_private_headers INTERFACE infer_headers dependency::fmt_headers
                      dependency::json dependency::protozero dependency::utf8)

# Helper programs and the CUDA module lie beside the libraries, which look for them there.
set(library_folder ${CMAKE_CURRENT_BINARY_DIR})
if(CMAKE_LIBRARY_OUTPUT_DIRECTORY)
  set(library_folder ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
endif()
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${library_folder})
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${library_folder})

add_library(infer_base OBJECT)
infer_add_folders(infer_base base base/os base/os/${INFER_OS} EXCEPT base/os/${INFER_OS}/sandbox.cpp)
target_link_libraries(infer_base PRIVATE infer_private_headers)
set(system_libraries dependency::threads ${INFER_OS_LIBRARIES})

add_subdirectory(engine)
if(INFER_ENGINE_ONLY)
  return()
endif()
add_subdirectory(pictures)

add_library(infer_interfaces OBJECT)
infer_add_folders(infer_interfaces options c COLD)
target_link_libraries(infer_interfaces PRIVATE infer_private_headers)

# This library holds the engine too, so that a program loads and ships one file.
infer_add_shared_library(infer infer)
target_link_libraries(infer PRIVATE ${engine_objects} ${picture_objects} infer_interfaces
                      dependency::fmt ${system_libraries})
add_dependencies(infer infer_decoder)
if(INFER_HAS_CUDA AND NOT PROJECT_IS_TOP_LEVEL)
  add_dependencies(infer infer_cuda infer_probe)
endif()

add_subdirectory(quantize)
