add_subdirectory(cpu/kernels)

add_library(infer_compiler OBJECT)
infer_add_folders(infer_compiler graph onnx plan backend)
infer_add_folders(infer_compiler ops passes cpu SPLIT 2)
target_link_libraries(infer_compiler PRIVATE infer_private_headers)

add_library(infer_sessions OBJECT)
infer_add_folders(infer_sessions gpu session COLD)
target_link_libraries(infer_sessions PRIVATE infer_private_headers)
target_compile_definitions(infer_sessions PRIVATE INFER_HAS_CUDA=$<BOOL:${INFER_HAS_CUDA}>
  INFER_CUDA_FOLDER="${INFER_CUDA_FOLDER}" INFER_CUDNN_FOLDER="${INFER_CUDNN_FOLDER}")

set(engine_objects infer_base infer_compiler infer_sessions ${instruction_sets})
set(engine_objects ${engine_objects} PARENT_SCOPE)

infer_add_shared_library(infer_engine engine)
target_link_libraries(infer_engine PRIVATE ${engine_objects} dependency::fmt ${system_libraries})

add_library(infer_engine_static STATIC $<TARGET_OBJECTS:infer_fmt>)
add_library(infer::engine_static ALIAS infer_engine_static)
foreach(objects IN LISTS engine_objects)
  target_sources(infer_engine_static PRIVATE $<TARGET_OBJECTS:${objects}>)
endforeach()
target_link_libraries(infer_engine_static PUBLIC infer_headers -pthread ${INFER_OS_LIBRARIES})
set_target_properties(infer_engine_static PROPERTIES EXPORT_NAME engine_static)

if(INFER_HAS_CUDA)
  add_subdirectory(cuda)
  add_dependencies(infer_engine infer_cuda infer_probe)
endif()
