#pragma once

#include "engine/graph/graph.h"

namespace infer {

/// Writes out an RNN, a GRU or an LSTM. Each direction becomes one product of all steps' inputs,
/// which is a layer like any other, and a Recurrence. Other nodes are left alone.
void expand_recurrent_layer(Graph& graph, Node& node);

}  // namespace infer
