#pragma once

#include "engine/graph/graph.h"

namespace infer {

/// Rewrites what is read of sequences as plain tensors. The graph is sorted. A sequence that is
/// used in any other way stays, and is refused.
void expand_sequences(Graph& graph);

}  // namespace infer
