// The convolutions and matrix products of a graph whose values have types.
#pragma once

#include <vector>

#include "engine/graph/graph.h"

namespace infer::quantize {

/// A node whose weights, and bias if it has one, are constant.
struct Layer {
  enum class Role { body, gate, head };

  std::size_t node = 0;  ///< An index into Graph::nodes.
  Role role = Role::body;
  int64_t input_axis = 1;   ///< The axis of its input that runs over channels.
  int64_t weight_axis = 0;  ///< The axis of its weights that runs over output channels.
  int64_t groups = 1;
  int64_t inputs = 1;  ///< Channels in each group.
  int64_t outputs = 1;
  int64_t taps = 1;

  /// Calls `visit(index, input channel)` for each weight of an output channel, in the order of
  /// memory.
  template <typename Visit>
  void for_each_weight(int64_t output, const Visit& visit) const {
    const int64_t first_input = output / (outputs / groups) * inputs;
    for (int64_t i = 0; i < inputs * taps; ++i) {
      visit(weight_axis == 0 ? output * inputs * taps + i : i * outputs + output,
            first_input + i / taps);
    }
  }
};

/// In the order of the nodes.
std::vector<Layer> find_layers(const Graph& graph);

/// Whether the node is a Pad with zeros.
bool pads_with_zeros(const Graph& graph, const Node& node);

}  // namespace infer::quantize
