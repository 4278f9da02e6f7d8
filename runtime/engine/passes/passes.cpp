#include "engine/passes/passes.h"

namespace infer {

void simplify(Graph& graph) {
  remove_identities(graph);
  keep_integer_weights(graph);
  fold_constants(graph);
  dequantize_byte_operators(graph);
  merge_channel_scales(graph);
  fold_batch_norm(graph);
  add_phase_filters(graph);
}

void bind_inputs(Graph& graph, std::span<const TensorType> inputs) {
  for (std::size_t i = 0; i < inputs.size(); ++i) graph.values[graph.inputs[i]].type = inputs[i];
  fold_constants(graph);
}

void optimize(Graph& graph, const Fusions& fusions) {
  if (!fusions.integers) dequantize_weights(graph);
  expand_einsums(graph);
  expand_transposed_convolutions(graph);
  recognise_roundings(graph);
  substitute_operators(graph);
  recognise_group_norm(graph);
  expand_batch_norm(graph);
  use_channels_last(graph);
  fold_constants(graph);  // Folds the transposes that use_channels_last() put on constants.
  recognise_activations(graph);
  recognise_layer_norm(graph);
  fuse_scales(graph);
  hoist_slices(graph);
  settle_roundings(graph);
  fold_padding(graph);
  split_volume_pools(graph);
  fuse_dynamic_rounding(graph);
  dequantize_unusable_weights(graph);
  fuse_epilogues(graph, fusions);
  if (fusions.integers) use_integers(graph);
  gather_attention(graph);
  nest_concatenations(graph);
  concatenate_in_place(graph, fusions);
}

}  // namespace infer
