#pragma once

#include "engine/graph/graph.h"

namespace infer {

/// Rewrites the sequence operators as operators on plain tensors. The graph must be sorted. A use
/// of a sequence that cannot be rewritten gets a refusal.
void expand_sequences(Graph& graph);

}  // namespace infer
