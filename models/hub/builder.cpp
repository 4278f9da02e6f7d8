// The numbers of fields and of types are those of onnx.proto.
#include "hub/builder.h"

#include <protozero/pbf_writer.hpp>

#include "base/error.h"
#include "base/file.h"
#include "hub/name.h"

namespace infer::hub {
namespace {

using Message = protozero::pbf_writer;
using Value = Builder::Value;

constexpr int64_t opset = 23;
constexpr int64_t ir_version = 11;
constexpr int64_t float_type = 1;
constexpr int64_t int64_type = 7;

void add_entry(Message entry, const std::string& key, const std::string& value) {
  entry.add_string(1, key);
  entry.add_string(2, value);
}

void describe_tensor(Message& tensor, const std::string& name, int64_t type, const Shape& shape) {
  for (const int64_t size : shape) tensor.add_int64(1, size);
  tensor.add_int64(2, type);
  tensor.add_string(8, name);
}

void add_attribute(Message attribute, const Builder::Attributes::value_type& given) {
  constexpr std::array types{2, 1, 3, 7};  // ONNX's attribute type for each alternative.
  const auto& [name, value] = given;
  attribute.add_string(1, name);
  attribute.add_int64(20, types.at(value.index()));
  if (const auto* real = std::get_if<float>(&value)) attribute.add_float(2, *real);
  if (const auto* integer = std::get_if<int64_t>(&value)) attribute.add_int64(3, *integer);
  if (const auto* text = std::get_if<std::string>(&value)) attribute.add_string(4, *text);
  if (const auto* list = std::get_if<Shape>(&value))
    attribute.add_packed_int64(8, list->begin(), list->end());
}

/// Whether a classifier may leave this tensor of the weights unused.
bool is_spare(std::string_view name) {
  return name.ends_with(".num_batches_tracked") || name.starts_with("AuxLogits.") ||
         name.find("pooler.") != std::string_view::npos || name.ends_with("mask_token");
}

}  // namespace

bool Builder::has(const std::string& name) const {
  const auto next = weights_.lower_bound(name + ".");
  return weights_.contains(name) || (next != weights_.end() && next->first.starts_with(name + "."));
}

void Builder::require(const std::string& name) const {
  if (!has(name))
    fail(ErrorCode::bad_model, "its weights lack '{}', which its {} calls for", name, config_file);
}

const Shape& Builder::shape(const std::string& tensor, std::size_t rank) const {
  const auto found = weights_.find(tensor);
  if (found == weights_.end() || found->second.shape.size() != rank ||
      std::ranges::count(found->second.shape, 0) > 0) {
    fail(ErrorCode::unsupported_model, "its weights lack a '{}' of {} axes", tensor, rank);
  }
  return found->second.shape;
}

std::string Builder::fresh_name(std::string_view stem) {
  return fmt::format("{}_{}", stem, ++names_);
}

void Builder::declare(std::uint32_t field, const std::string& name, const Shape& shape) {
  Message graph(graph_);
  Message value(graph, field);
  value.add_string(1, name);
  Message type(value, 2);
  Message tensor(type, 1);
  tensor.add_int64(1, float_type);
  Message sizes(tensor, 2);
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    Message size(sizes, 1);
    if (shape[axis] >= 0) {
      size.add_int64(1, shape[axis]);
    } else {
      size.add_string(2, std::array{"batch", "channels", "height", "width"}.at(axis));
    }
  }
}

Value Builder::input(std::string name, const std::string& first, int64_t height, int64_t width) {
  const int64_t channels = shape(first + ".weight", 4)[1];
  declare(11, name, {-1, channels, height, width});
  return {std::move(name), channels};
}

Value Builder::weight(const std::string& tensor) {
  if (!weights_.contains(tensor))
    fail(ErrorCode::unsupported_model, "its weights lack '{}'", tensor);
  const StoredTensor& stored = weights_.at(tensor);
  const std::map<std::string_view, int64_t> types{{"F32", float_type}, {"F16", 10}, {"BF16", 16}};
  if (!types.contains(stored.type))
    fail(ErrorCode::unsupported_model, "its '{}' is of type {:.20}", tensor, stored.type);
  if (used_.insert(tensor).second) {
    Message graph(graph_);
    Message message(graph, 5);
    describe_tensor(message, tensor, types.at(stored.type), stored.shape);
    add_entry({message, 13}, "location", std::string(weights_file));
    add_entry({message, 13}, "offset", std::to_string(stored.offset));
    add_entry({message, 13}, "length", std::to_string(stored.length));
    message.add_int64(14, 1);
  }
  return {tensor};
}

void Builder::add_constant(const std::string& name, int64_t type, const Shape& shape,
                           std::string_view bytes) {
  Message graph(graph_);
  Message tensor(graph, 5);
  describe_tensor(tensor, name, type, shape);
  tensor.add_bytes(9, bytes.data(), bytes.size());
}

Value Builder::integers(const Shape& values) {
  Value value{fresh_name("integers")};
  add_constant(value.name, int64_type, {std::ssize(values)},
               as_text(std::as_bytes(std::span(values))));
  return value;
}

Value Builder::real(float value) {
  Value constant{fresh_name("real")};
  add_constant(constant.name, float_type, {}, as_text(std::as_bytes(std::span(&value, 1))));
  return constant;
}

Value Builder::add_node(std::string_view op, const std::vector<Value>& inputs,
                        const Attributes& attributes, const std::string& name) {
  Message graph(graph_);
  Message node(graph, 1);
  for (const Value& input : inputs) node.add_string(1, input.name);
  node.add_string(2, name);
  node.add_string(3, name);
  node.add_string(4, op.data(), op.size());
  for (const auto& attribute : attributes) add_attribute({node, 5}, attribute);
  return {name, inputs[0].channels};
}

Value Builder::node(std::string_view op, const std::vector<Value>& inputs,
                    const Attributes& attributes) {
  return add_node(op, inputs, attributes, fresh_name(op));
}

Value Builder::activate(const Value& x) {
  const std::string& name = style.activation;
  if (name == "relu") return node("Relu", {x});
  if (name == "relu6") return node("Clip", {x, real(0), real(6)});
  if (name == "swish" || name == "silu") return node("Mul", {x, node("Sigmoid", {x})});
  if (name == "gelu") return node("Gelu", {x});
  if (name == "gelu_new" || name == "gelu_pytorch_tanh")
    return node("Gelu", {x}, {{"approximate", "tanh"}});
  fail(ErrorCode::unsupported_model, "its activation is '{:.40}'", name);
}

Value Builder::convolve(const Value& x, const std::string& module, int64_t stride,
                        const Shape& pads) {
  const Shape& kernel = shape(module + ".weight", 4);
  Attributes attributes{{"strides", Shape{stride, stride}},
                        {"group", std::max<int64_t>(x.channels / kernel[1], 1)}};
  if (pads.empty() && style.pads_as_tensorflow) {
    attributes.emplace_back("auto_pad", "SAME_UPPER");
  } else {
    attributes.emplace_back(
        "pads",
        !pads.empty() ? pads : Shape{kernel[2] / 2, kernel[3] / 2, kernel[2] / 2, kernel[3] / 2});
  }
  std::vector inputs{x, weight(module + ".weight")};
  if (has(module + ".bias")) inputs.push_back(weight(module + ".bias"));
  return {add_node("Conv", inputs, attributes, module).name, kernel[0]};
}

Value Builder::layer(const Value& x, const Layer& layer) {
  std::vector inputs{convolve(x, layer.convolution, layer.stride, layer.pads)};
  for (const char* part : {".weight", ".bias", ".running_mean", ".running_var"})
    inputs.push_back(weight(layer.norm + part));
  const Value normalised =
      add_node("BatchNormalization", inputs, {{"epsilon", style.epsilon}}, layer.norm);
  return layer.is_activated ? activate(normalised) : normalised;
}

Value Builder::linear(const Value& x, const std::string& module, bool needs_bias) {
  if (needs_bias) require(module + ".bias");
  const int64_t features = shape(module + ".weight", 2)[0];
  const Value product{
      add_node("MatMul", {x, node("Transpose", {weight(module + ".weight")})}, {}, module).name,
      features};
  return has(module + ".bias") ? node("Add", {product, weight(module + ".bias")}) : product;
}

Value Builder::pool(const Value& x) { return node("Flatten", {node("GlobalAveragePool", {x})}); }

std::string Builder::finish(const Value& features, const std::string& head) {
  Value result = add_node("Identity", {features}, {}, "features");
  if (has(head)) result = add_node("Identity", {linear(result, head)}, {}, "logits");
  declare(12, result.name, {-1, result.channels});
  for (const auto& [name, stored] : weights_) {
    if (!used_.contains(name) && !is_spare(name))
      fail(ErrorCode::unsupported_model, "its '{:.100}' has no place in the usual network", name);
  }
  Message(graph_).add_string(2, "safetensors");

  std::string file;
  Message model(file);
  model.add_int64(1, ir_version);
  model.add_string(2, "infer");
  model.add_message(7, graph_);
  Message(model, 8).add_int64(2, opset);
  if (!description.empty()) add_entry({model, 14}, "infer", description);
  return file;
}

}  // namespace infer::hub
