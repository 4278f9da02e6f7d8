// The numbers of fields are those of onnx.proto.
#include "quantize/onnx_writer.h"

#include <algorithm>
#include <array>
#include <limits>
#include <protozero/pbf_writer.hpp>
#include <unordered_set>

#include "base/file.h"
#include "engine/onnx/tensors.h"

namespace infer::quantize {
namespace {

using Message = protozero::pbf_writer;

int64_t onnx_type(DataType type) {
  int64_t number = 1;
  while (data_type_from_onnx(number) != type) ++number;
  return number;
}

/// The oldest IR version that supports the opset, since runtimes refuse versions that are too new.
int64_t ir_version(int opset) {
  constexpr std::array first_opsets{19, 21, 23, 24, 25};  // Of IR versions 9, 10 and so on.
  return 8 + std::ranges::count_if(first_opsets, [&](int first) { return opset >= first; });
}

void write_tensor(Message message, const std::string& name, const Tensor& tensor) {
  for (const int64_t dim : tensor.shape()) message.add_int64(1, dim);
  message.add_int64(2, onnx_type(tensor.type()));
  message.add_string(8, name);
  const std::string_view bytes = as_text(tensor.bytes());
  message.add_bytes(9, bytes.data(), bytes.size());
}

void write_attribute(Message message, const std::string& name, const Attribute& attribute) {
  using Type = proto::Attribute::Type;
  message.add_string(1, name);
  Type type = Type::tensor;
  if (const auto* real = std::get_if<float>(&attribute)) {
    type = Type::real;
    message.add_float(2, *real);
  } else if (const auto* integer = std::get_if<int64_t>(&attribute)) {
    type = Type::integer;
    message.add_int64(3, *integer);
  } else if (const auto* text = std::get_if<std::string>(&attribute)) {
    type = Type::text;
    message.add_string(4, *text);
  } else if (const auto* reals = std::get_if<std::vector<float>>(&attribute)) {
    type = Type::reals;
    for (const float each : *reals) message.add_float(7, each);
  } else if (const auto* integers = std::get_if<Shape>(&attribute)) {
    type = Type::integers;
    for (const int64_t each : *integers) message.add_int64(8, each);
  } else {
    write_tensor({message, 5}, name, std::get<Tensor>(attribute));
  }
  message.add_int64(20, static_cast<int64_t>(type));
}

/// Each free dimension gets a unique name, since a shared name would promise equal lengths.
void write_declaration(Message message, const TensorInfo& info) {
  message.add_string(1, info.name);
  Message type(message, 2);
  Message tensor(type, 1);
  tensor.add_int64(1, onnx_type(info.type));
  if (!info.has_shape) return;
  std::string dims;  // Built separately, since protozero drops an empty nested message.
  Message shape(dims);
  for (std::size_t axis = 0; axis < info.shape.size(); ++axis) {
    Message dim(shape, 1);
    if (info.shape[axis] >= 0) {
      dim.add_int64(1, info.shape[axis]);
    } else {
      dim.add_string(2, fmt::format("{}_{}", info.name, axis));
    }
  }
  tensor.add_message(2, dims);
}

/// Hands out each name once.
class Names {
 public:
  std::string take(const std::string& wanted) {
    const std::string stem = wanted.empty() ? "value" : wanted;
    std::string name = stem;
    while (!taken_.insert(name).second) name = fmt::format("{}_{}", stem, ++repeats_[stem]);
    return name;
  }

 private:
  std::unordered_set<std::string> taken_;
  std::map<std::string, int> repeats_;
};

class GraphWriter {
 public:
  GraphWriter(Message& message, const Network& network)
      : message_(message), network_(network), graph_(network.graph), names_(graph_.values.size()) {}

  void write() {
    message_.add_string(2, "quantized");
    for (std::size_t i = 0; i < graph_.inputs.size(); ++i) {
      names_[graph_.inputs[i]] = value_names_.take(network_.inputs[i].name);
      write_declaration({message_, 11}, network_.inputs[i]);
    }
    std::vector<std::pair<ValueId, std::string>> aliases;  // Outputs that have another name too.
    for (std::size_t i = 0; i < graph_.outputs.size(); ++i) {
      const ValueId value = graph_.outputs[i];
      TensorInfo output = network_.outputs[i];
      output.name = value_names_.take(output.name);
      write_declaration({message_, 12}, output);
      if (names_[value].empty() && graph_.constant(value) == nullptr) {
        names_[value] = output.name;
      } else {
        aliases.emplace_back(value, output.name);
      }
    }
    for (const Node& node : graph_.nodes) write(node);
    for (const auto& [value, name] : aliases)
      write_node("Identity", name, {name_of(value)}, {name});
  }

 private:
  using Texts = std::vector<std::string>;

  /// A constant is written when it is first named.
  std::string name_of(ValueId value) {
    if (value == no_value) return "";
    if (names_[value].empty()) {
      names_[value] = value_names_.take(graph_.values[value].name);
      if (const Tensor* constant = graph_.constant(value)) {
        write_tensor({message_, 5}, names_[value], *constant);
      }
    }
    return names_[value];
  }

  Texts names_of(const std::vector<ValueId>& values) {
    Texts names;
    for (const ValueId value : values) names.push_back(name_of(value));
    return names;
  }

  /// Unlike in ONNX, our MatMul may have a bias, and our Cast names a DataType.
  void write(const Node& node) {
    const Texts inputs = names_of(node.inputs);
    const Texts outputs = names_of(node.outputs);
    if (node.op == "MatMul" && node.input(bias_input) != no_value) {
      const std::string product = value_names_.take(node.name + "_product");
      write_node("MatMul", node.name, {inputs[0], inputs[weights_input]}, {product});
      write_node("Add", node.name + "_bias", {product, inputs[bias_input]}, outputs);
    } else if (node.op == "Cast") {
      const auto to = static_cast<DataType>(node.attribute<int64_t>("to", 0));
      write_node("Cast", node.name, inputs, outputs, {{"to", onnx_type(to)}});
    } else {
      write_node(node.op, node.name, inputs, outputs, node.attributes);
    }
  }

  void write_node(const std::string& op, const std::string& name, const Texts& inputs,
                  const Texts& outputs, const Attributes& attributes = {}) {
    Message node(message_, 1);
    for (const std::string& input : inputs) node.add_string(1, input);
    for (const std::string& output : outputs) node.add_string(2, output);
    node.add_string(3, node_names_.take(name));
    node.add_string(4, op);
    for (const auto& [key, attribute] : attributes) write_attribute({node, 5}, key, attribute);
  }

  Message& message_;
  const Network& network_;
  const Graph& graph_;
  Texts names_;  // Of each value, or empty until it has one.
  Names value_names_;
  Names node_names_;
};

}  // namespace

std::string write_onnx(const Network& network) {
  constexpr std::size_t room_for_the_rest = std::size_t{16} << 20U;
  std::size_t bytes = room_for_the_rest;
  for (const Value& value : network.graph.values) {
    if (value.constant) bytes += value.constant->bytes().size();
  }
  if (bytes > std::numeric_limits<std::int32_t>::max()) {
    fail(ErrorCode::limit_exceeded, "the weights are past protobuf's limit of 2 GiB for one file");
  }
  std::string file;
  file.reserve(bytes);
  Message model(file);
  model.add_int64(1, ir_version(network.opset));
  model.add_string(2, "infer");
  model.add_string(3, std::string(version()));
  {
    Message graph(model, 7);
    GraphWriter(graph, network).write();
  }
  Message(model, 8).add_int64(2, network.opset);
  for (const auto& [key, value] : network.metadata) {
    Message entry(model, 14);
    entry.add_string(1, key);
    entry.add_string(2, value);
  }
  return file;
}

}  // namespace infer::quantize
