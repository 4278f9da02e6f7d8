add_subdirectory(kernels)

target_sources(infer_objects PRIVATE
  chains.cpp cpu_backend.cpp general_arrays.cpp general_bytes.cpp general_normalizations.cpp
  general_product.cpp general_resampling.cpp general_windows.cpp instruction_sets.cpp layer.cpp
  lower_bands.cpp lower_batched.cpp lower_channelwise.cpp lower_dynamic.cpp lower_general.cpp
  lower_pointwise.cpp lower_tuned.cpp lower_windows.cpp lower_winograd.cpp methods.cpp
  pack_bytes.cpp packing.cpp partition.cpp rounds.cpp row_convolution.cpp strided_operands.cpp)
