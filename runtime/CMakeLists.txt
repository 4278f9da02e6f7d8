# Everything, with its insides showing. The tests link this; all else links the shared library.
add_library(infer_objects OBJECT
  base/buffer.cpp base/cgroup.cpp base/draft.cpp base/error.cpp base/file.cpp base/float_mode.cpp
  base/json.cpp
  base/library.cpp base/process.cpp base/processor.cpp base/shape.cpp base/slab.cpp
  base/storage.cpp base/unreadable.cpp base/worker_pool.cpp
  graph/graph.cpp graph/npy.cpp graph/tensor.cpp
  onnx/decoder.cpp onnx/dynamic_quantization.cpp onnx/expansions.cpp onnx/external_data.cpp
  onnx/graph_reader.cpp onnx/import.cpp onnx/model_file.cpp onnx/opsets.cpp
  onnx/ends.cpp onnx/fused_operators.cpp onnx/packed_weights.cpp onnx/provenance.cpp
  onnx/sequences.cpp onnx/quantized_operators.cpp onnx/tensors.cpp onnx/wide_quantization.cpp
  plan/arena.cpp
  backend/describe.cpp backend/schedule.cpp backend/vault.cpp
  gpu/cache.cpp gpu/libraries.cpp gpu/probe.cpp gpu/profile.cpp gpu/sound_stack.cpp
  engine/background.cpp engine/batch.cpp engine/compiler.cpp engine/device.cpp engine/dispatcher.cpp
  engine/doctor.cpp engine/engine.cpp engine/fixed_layers.cpp engine/loading.cpp engine/model.cpp
  engine/quantized_ends.cpp engine/runner.cpp engine/session.cpp engine/signature.cpp
  engine/tensor_file.cpp engine/verify.cpp
  config/csv.cpp config/label_lists.cpp config/labels.cpp config/outputs.cpp config/processors.cpp
  config/pipelines.cpp config/sources.cpp
  moderation/assessment.cpp moderation/copies.cpp moderation/hash_file.cpp
  moderation/hash_list.cpp moderation/hashes.cpp
  moderation/judge.cpp moderation/labels.cpp moderation/moderator.cpp moderation/panel.cpp
  moderation/policy.cpp moderation/policy_file.cpp moderation/rules.cpp
  c/classifiers.cpp c/models.cpp c/moderators.cpp c/predictors.cpp c/sessions.cpp c/status.cpp)
foreach(folder ops passes cpu options media vision)
  add_subdirectory(${folder})
endforeach()
target_precompile_headers(infer_objects PRIVATE ${common_headers})
target_include_directories(infer_objects PUBLIC . include)
target_compile_definitions(infer_objects PRIVATE INFER_VERSION="${PROJECT_VERSION}")
target_link_libraries(infer_objects PUBLIC infer_kernels infer_options dependency::csv dependency::fmt
                      dependency::json dependency::nettle dependency::protozero dependency::threads
                      ${CMAKE_DL_LIBS})

add_library(infer SHARED)
add_library(infer::infer ALIAS infer)
target_link_libraries(infer PRIVATE infer_objects)
target_include_directories(infer PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_compile_features(infer PUBLIC cxx_std_20)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
# A release that changes the layout of a public C++ struct raises this.
set_target_properties(infer PROPERTIES SOVERSION 3 LINK_DEPENDS ${exports})
# It is never unloaded, since its tables are never freed and its threads may outlive a dlclose.
target_link_options(infer PRIVATE LINKER:--version-script=${exports} LINKER:-z,nodelete)

add_dependencies(infer infer_decoder)

add_subdirectory(quantize)

set_source_files_properties(gpu/libraries.cpp PROPERTIES COMPILE_DEFINITIONS
  "INFER_HAS_CUDA=$<BOOL:${INFER_HAS_CUDA}>;\
INFER_CUDA_FOLDER=\"${INFER_CUDA_FOLDER}\";INFER_CUDNN_FOLDER=\"${INFER_CUDNN_FOLDER}\"")
if(INFER_HAS_CUDA)
  add_subdirectory(cuda)
  add_dependencies(infer infer_cuda infer_probe)
endif()
