add_subdirectory(cpu/kernels)

# Everything, with its insides showing. The tests link this; all else links the shared library.
add_library(infer_objects OBJECT
  base/buffer.cpp base/error.cpp base/file.cpp base/processor.cpp base/shape.cpp
  base/library.cpp base/process.cpp base/slab.cpp base/storage.cpp base/thread_pool.cpp
  graph/graph.cpp graph/npy.cpp graph/tensor.cpp
  ops/activation.cpp ops/arithmetic.cpp ops/axes.cpp ops/conversion.cpp ops/convolution.cpp
  ops/matrix.cpp ops/movement.cpp ops/normalization.cpp ops/operator.cpp ops/padding.cpp
  ops/pooling.cpp ops/reduction.cpp ops/registry.cpp ops/shapes.cpp ops/window.cpp
  onnx/import.cpp onnx/model_file.cpp onnx/opsets.cpp onnx/tensors.cpp
  passes/batch_norm.cpp passes/channels_last.cpp passes/concatenate_in_place.cpp
  passes/fold_constants.cpp passes/fold_padding.cpp passes/fuse_epilogues.cpp passes/passes.cpp
  passes/remove_identities.cpp
  plan/arena.cpp
  backend/describe.cpp backend/schedule.cpp
  cpu/chains.cpp cpu/cpu_backend.cpp cpu/general_windows.cpp cpu/instruction_sets.cpp
  cpu/lower_bands.cpp cpu/lower_channelwise.cpp cpu/lower_dense.cpp cpu/lower_general.cpp
  cpu/lower_tuned.cpp cpu/lower_winograd.cpp cpu/packing.cpp cpu/rounds.cpp cpu/row_convolution.cpp
  image/decode.cpp image/jpeg.cpp image/orientation.cpp image/png.cpp image/preprocess.cpp
  image/resize.cpp image/weighted_sums.cpp
  config/json.cpp config/labels.cpp config/pipelines.cpp config/recipe.cpp config/sources.cpp
  gpu/cache.cpp gpu/libraries.cpp gpu/probe.cpp gpu/profile.cpp
  engine/classifier.cpp engine/compiler.cpp engine/device.cpp engine/dispatcher.cpp
  engine/doctor.cpp engine/engine.cpp engine/verify.cpp
  engine/loading.cpp engine/model.cpp engine/scores.cpp engine/session.cpp engine/tensor_file.cpp)
target_include_directories(infer_objects PUBLIC . include)
target_compile_definitions(infer_objects PRIVATE INFER_VERSION="${PROJECT_VERSION}")
target_link_libraries(infer_objects PUBLIC infer_kernels dependency::codecs dependency::fmt
                      dependency::json dependency::onnx dependency::threads ${CMAKE_DL_LIBS})
# A fused multiply-add would move the last bit of a filter weight away from Pillow's.
set_source_files_properties(image/resize.cpp PROPERTIES COMPILE_OPTIONS -ffp-contract=off)

add_library(infer SHARED)
add_library(infer::infer ALIAS infer)
target_link_libraries(infer PRIVATE infer_objects)
target_include_directories(infer PUBLIC include)
target_compile_features(infer PUBLIC cxx_std_20)
set_target_properties(infer PROPERTIES VERSION ${PROJECT_VERSION}
                                       SOVERSION ${PROJECT_VERSION_MAJOR})

set_source_files_properties(gpu/libraries.cpp PROPERTIES COMPILE_DEFINITIONS
  "INFER_CUDA_MAJOR=$<IF:$<BOOL:${INFER_HAS_CUDA}>,${CUDAToolkit_VERSION_MAJOR},0>;\
INFER_CUDA_FOLDER=\"${INFER_CUDA_FOLDER}\";INFER_CUDNN_FOLDER=\"${INFER_CUDNN_FOLDER}\"")
if(INFER_HAS_CUDA)
  add_subdirectory(cuda)
  add_dependencies(infer infer_cuda infer_probe)
endif()
