#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "engine/graph/graph.h"

namespace infer {

/// How a model's one input is made from bytes with their channels last:
/// `byte * scale + shift`. Bytes are a quarter of what floats take on their way to a GPU.
struct Levels {
  std::vector<float> scales;  ///< One for each channel.
  std::vector<float> shifts;
  bool channels_last = false;  ///< In the model's input.

  [[nodiscard]] TensorType made_from(const TensorType& bytes) const {
    const Shape& of = bytes.shape;
    return {DataType::float32, channels_last ? of : Shape{of[0], of[3], of[1], of[2]}};
  }
  bool operator==(const Levels&) const = default;
};

/// All that a plan depends on: the types of the inputs, and the elements of any that decide shapes.
struct Signature {
  struct Pinned {
    std::size_t input;
    std::vector<std::byte> bytes;
    bool operator==(const Pinned&) const = default;
  };

  std::vector<TensorType> types;
  std::vector<Pinned> pinned{};
  std::optional<Levels> levels{};  ///< If set, the only entry of `types` describes the bytes.
  bool is_of_pictures = false;     ///< Whether infer has made the input. See Precision::automatic.
  /// If set, the plan is for this stage of a tail, and not for the model.
  std::shared_ptr<const Graph> stage{};

  /// `deciding` is what deciding_inputs() found.
  static Signature of(std::span<const Tensor> inputs, std::span<const std::size_t> deciding);

  /// Allocates nothing.
  [[nodiscard]] bool fits(std::span<const Tensor> inputs) const;

  /// `graph` with the pinned inputs made constants, and with the nodes that `levels` needs.
  [[nodiscard]] Graph pin(Graph graph) const;

  bool operator==(const Signature&) const = default;
};

/// The positions of the inputs whose elements decide a shape. Only scalars and vectors qualify: a
/// plan for each picture would be no plan, so such a shape is left to the tail.
std::vector<std::size_t> deciding_inputs(const Graph& graph, std::span<const TensorInfo> inputs);

}  // namespace infer
