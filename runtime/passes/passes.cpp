#include "passes/passes.h"

namespace infer {

void simplify(Graph& graph) {
  remove_identities(graph);
  fold_constants(graph);
  fold_batch_norm(graph);
}

void bind_inputs(Graph& graph, std::span<const TensorType> inputs) {
  for (std::size_t i = 0; i < inputs.size(); ++i) graph.values[graph.inputs[i]].type = inputs[i];
  fold_constants(graph);
}

void optimize(Graph& graph, const Fusions& fusions) {
  expand_batch_norm(graph);
  use_channels_last(graph);
  fold_constants(graph);  // Constants that met a transposed tensor were transposed to match.
  fold_padding(graph);
  fuse_epilogues(graph, fusions);
  concatenate_in_place(graph, fusions);
}

}  // namespace infer
