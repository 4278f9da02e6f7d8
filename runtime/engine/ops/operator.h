// What an operator is: one function that checks a node, types its outputs and says what to compute.
#pragma once

#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "engine/graph/graph.h"
#include "engine/ops/work.h"

namespace infer {

/// The memory of a node's inputs and outputs. An input that was left out is null.
struct Operands {
  std::span<const void* const> inputs;
  std::span<void* const> outputs;

  template <typename T = float>
  [[nodiscard]] const T* in(std::size_t index = 0) const {
    return index < inputs.size() ? static_cast<const T*>(inputs[index]) : nullptr;
  }
  template <typename T = float>
  [[nodiscard]] T* out(std::size_t index = 0) const {
    return static_cast<T*>(outputs[index]);
  }
};

/// The reference implementation of a node, written as simply as possible. It folds constants and
/// runs Plain work, and kernels are tested against it. It allocates nothing.
using Evaluation = std::function<void(const Operands&)>;

/// The result of binding a node: its output types, the work for a back end, and the reference
/// implementation. Every size in it is resolved.
struct Binding {
  std::vector<TensorType> outputs;
  Work work;
  Evaluation evaluate;
};

/// A node whose inputs have known types, as an operator sees it. Each accessor throws if the input
/// is missing or is not of the kind asked for.
struct Call {
  const Graph& graph;
  const Node& node;

  [[nodiscard]] bool has(std::size_t input) const { return node.input(input) != no_value; }
  [[nodiscard]] const TensorType& type(std::size_t input = 0) const;
  [[nodiscard]] const Shape& shape(std::size_t input = 0) const { return type(input).shape; }
  [[nodiscard]] int64_t rank(std::size_t input = 0) const { return std::ssize(shape(input)); }

  /// The shape of an input that must be float32.
  [[nodiscard]] const Shape& float_shape(std::size_t input = 0) const;

  /// The shape of an input that must be float32 or quantised.
  [[nodiscard]] const Shape& real_shape(std::size_t input = 0) const;
  /// The type of the first output, given its shape: float32, unless a pass has quantised it.
  [[nodiscard]] TensorType real_output(const Shape& shape) const;

  /// An input that must be known when the plan is made.
  [[nodiscard]] const Tensor& constant(std::size_t input) const;
  [[nodiscard]] Shape integers(std::size_t input) const;
  [[nodiscard]] int64_t integer(std::size_t input) const;
  /// The elements of a constant input of any type.
  [[nodiscard]] std::vector<double> numbers(std::size_t input) const;
  [[nodiscard]] float scalar(std::size_t input) const;

  /// The node's attribute "axis", counted from the front of the first input.
  [[nodiscard]] int64_t axis(int64_t fallback) const;

  /// The element type of two inputs that must share it.
  DataType common_element(std::size_t first, std::size_t second) const;

  /// The pitch of the first output, whose last axis will be `channels` long.
  [[nodiscard]] int64_t output_pitch(int64_t channels) const;
};

/// Throws bad_model unless `condition` holds.
template <typename... Args>
void require(bool condition, fmt::format_string<Args...> format, Args&&... args) {
  if (!condition) fail(ErrorCode::bad_model, format, std::forward<Args>(args)...);
}

/// Throws unsupported_model, for valid ONNX that infer lacks. The text completes "... is not
/// supported".
template <typename... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> format, Args&&... args) {
  fail(ErrorCode::unsupported_model, "{} is not supported",
       fmt::format(format, std::forward<Args>(args)...));
}

/// Calls `body`, and returns the message if it throws unsupported_model, or else an empty string.
/// Any other Error means a broken model, and is rethrown with `subject` as its prefix.
std::string refusal_from(std::string_view subject, const std::function<void()>& body);

}  // namespace infer
