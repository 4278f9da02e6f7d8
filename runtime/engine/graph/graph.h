// The graph: the only representation of a network between import and scheduling.
#pragma once

#include <cstddef>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/graph/activation.h"
#include "engine/graph/attributes.h"
#include "engine/graph/tensor_type.h"
#include "infer/model.h"

namespace infer {

/// An index into Graph::values.
using ValueId = std::size_t;

/// An optional input that was left out.
inline constexpr ValueId no_value = std::numeric_limits<ValueId>::max();

struct Value {
  /// Where a value is stored inside a wider channels-last tensor: a range of its channels.
  struct Home {
    ValueId parent = no_value;
    int64_t first_channel = 0;
  };

  std::string name;
  std::optional<TensorType> type{};  ///< Known for constants, and for all once inputs are bound.
  std::optional<Tensor> constant{};  ///< Never written to: every plan shares it.
  std::optional<Home> home{};        ///< Set if the value is written straight into a concatenation.
};

/// Whether a convolution or a pool takes NCHW, as in ONNX, or NHWC.
enum class Layout { channels_first, channels_last };

/// Conv, Gemm and MatMul compute `activation(product + bias)` from these inputs. A Conv may add a
/// residual as well.
inline constexpr std::size_t weights_input = 1;
inline constexpr std::size_t bias_input = 2;
inline constexpr std::size_t residual_input = 3;
/// A batch norm fused into a quantised Conv: a constant with a row of scales and a row of shifts.
/// The Conv rounds its sums to `Node::norm_quantization`, then applies the batch norm, and only
/// then the residual and the activation.
inline constexpr std::size_t norm_input = 4;

struct Graph;

/// An ONNX operator in its newest form, with what the passes have fused into it.
struct Node {
  std::string op;
  std::string name;
  std::vector<ValueId> inputs{};
  std::vector<ValueId> outputs{};  ///< A pass removes a node by clearing these.
  Attributes attributes{};
  Layout layout = Layout::channels_first;
  Activation activation{};
  /// If set, a Conv rounds its sums to this before the residual and the activation.
  std::optional<Quantization> sum_quantization{};
  Quantization norm_quantization{};
  /// If positive, the layer is dynamically quantised, and this is the number of input elements in
  /// one picture. The layer first rounds each picture to 256 levels that span that picture's range.
  int64_t dynamic_run = 0;
  std::string refusal{};  ///< Why the node cannot run. Empty if nothing is known against it.
  std::shared_ptr<const Graph> body{};  ///< Of a Loop, or of a Stage: see passes/stages.h.

  [[nodiscard]] ValueId input(std::size_t index) const {
    return index < inputs.size() ? inputs[index] : no_value;
  }

  void set_input(std::size_t index, ValueId value) {
    if (inputs.size() <= index) inputs.resize(index + 1, no_value);
    inputs[index] = value;
  }

  template <typename T>
  [[nodiscard]] T attribute(std::string_view key, const T& fallback) const {
    const T* value = find_attribute<T>(attributes, key);
    return value != nullptr ? *value : fallback;
  }

  [[nodiscard]] bool flag(std::string_view key) const { return attribute<int64_t>(key, 0) != 0; }

  /// "node 'conv1' (Conv)", for messages.
  [[nodiscard]] std::string title() const;
};

struct Graph {
  std::vector<Value> values;
  std::vector<Node> nodes;  ///< In topological order.
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;
  ModelLimits limits{};

  /// Both invalidate references into `values`.
  ValueId add_value(std::string name, std::optional<TensorType> type = {});
  ValueId add_constant(std::string name, Tensor tensor);

  /// Null unless `value` is present and constant.
  [[nodiscard]] const Tensor* constant(ValueId value) const;
  /// The value's type must be known.
  [[nodiscard]] const TensorType& type(ValueId value) const { return values[value].type.value(); }
  [[nodiscard]] const Shape& shape(ValueId value) const { return type(value).shape; }

  /// The stride between rows of the last axis, in elements. It is the length of that axis, or of
  /// the concatenation's last axis if the value is stored inside one.
  [[nodiscard]] int64_t pitch(ValueId value) const;
};

/// Throws if a tensor of this type is past the limits.
void check_size(const TensorType& type, const ModelLimits& limits);

/// How often each value is read. Being a graph output counts as a read.
std::vector<int> count_reads(const Graph& graph);

/// Who writes and who reads each value, at the time of construction. Holds pointers to the nodes.
struct Links {
  explicit Links(Graph& graph);

  /// The producer of `value` if the value is read exactly once, so that a pass may rewrite the
  /// producer. Otherwise null.
  [[nodiscard]] Node* sole_source(ValueId value) const;

  /// Removes `reader`, which has been fused into `source`, and moves its outputs to `source`.
  void take_over(Node& source, Node& reader);

  std::vector<Node*> producer;  ///< Null for inputs and constants.
  std::vector<int> reads;
};

/// Drops the nodes that no output depends on, and frees the constants that only they read.
void prune(Graph& graph);

/// Sorts the nodes topologically. Nodes that are already sorted keep their order. Throws on a
/// cycle.
void sort_nodes(Graph& graph);

}  // namespace infer
