target_sources(infer_objects PRIVATE
  batch_norm.cpp channel_grids.cpp channels_last.cpp concatenate_in_place.cpp
  dequantize_byte_operators.cpp einsum.cpp
  fold_constants.cpp fold_padding.cpp fuse_epilogues.cpp fuse_scales.cpp gather_attention.cpp hoist_slices.cpp grids.cpp
  integer_weights.cpp passes.cpp patterns.cpp recognise_activations.cpp
  recognise_normalizations.cpp remove_identities.cpp substitute_operators.cpp
  transposed_convolution.cpp use_integers.cpp)
