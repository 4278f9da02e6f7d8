#pragma once

#include <set>
#include <variant>

#include "hub/safetensors.h"

namespace infer::hub {

/// Writes an ONNX graph whose weights stay in a safetensors file, and are looked up by their
/// PyTorch names. Throws unsupported_model if the weights do not fit the network that is being
/// built.
class Builder {
 public:
  struct Value {
    std::string name;
    int64_t channels = 0;  ///< Or features.
  };
  using Attributes =
      std::vector<std::pair<std::string, std::variant<int64_t, float, std::string, Shape>>>;

  /// What a network's convolutions have in common.
  struct Style {
    std::string activation = "relu";  ///< As transformers names it.
    float epsilon = 1e-5F;
    bool pads_as_tensorflow = false;
  };

  /// A convolution and its batch norm.
  struct Layer {
    std::string convolution;
    std::string norm;
    int64_t stride = 1;
    bool is_activated = true;
    Shape pads{};  ///< Overrides the default padding, which keeps the size.
  };

  explicit Builder(Weights weights) : weights_(std::move(weights)) {}

  /// Whether the weights have a module or a tensor of this name.
  [[nodiscard]] bool has(const std::string& name) const;
  /// Throws bad_model unless has(name).
  void require(const std::string& name) const;
  /// Throws unless the tensor has `rank` axes, none of them empty.
  [[nodiscard]] const Shape& shape(const std::string& tensor, std::size_t rank) const;

  /// Declares the graph's input: a batch of pictures for the convolution named `first`. -1 leaves a
  /// side free.
  Value input(std::string name, const std::string& first, int64_t height = -1, int64_t width = -1);
  Value weight(const std::string& tensor);
  Value integers(const Shape& values);
  Value real(float value);

  /// The result has the first input's channels.
  Value node(std::string_view op, const std::vector<Value>& inputs,
             const Attributes& attributes = {});
  Value activate(const Value& x);
  Value convolve(const Value& x, const std::string& module, int64_t stride = 1,
                 const Shape& pads = {});
  Value layer(const Value& x, const Layer& layer);
  Value linear(const Value& x, const std::string& module, bool needs_bias = true);
  /// The mean of each channel.
  Value pool(const Value& x);

  /// Returns the ONNX file. Its output is the logits of the linear module `head`, or `features` if
  /// the weights have no such module.
  std::string finish(const Value& features, const std::string& head);

  Style style;
  std::string description;  ///< For the metadata entry "infer".

 private:
  void add_constant(const std::string& name, int64_t type, const Shape& shape,
                    std::string_view bytes);
  void declare(std::uint32_t field, const std::string& name, const Shape& shape);
  Value add_node(std::string_view op, const std::vector<Value>& inputs,
                 const Attributes& attributes, const std::string& name);
  std::string fresh_name(std::string_view stem);

  Weights weights_;
  std::set<std::string> used_;
  std::string graph_;
  int names_ = 0;
};

}  // namespace infer::hub
