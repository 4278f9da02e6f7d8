// Changes that leave a model parseable, which random bytes seldom do.
#include <array>
#include <cstring>
#include <limits>
#include <random>

#include "engine/ops/registry.h"
#include "onnx.pb.h"

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t room);

namespace infer {
namespace {

class Mutator {
 public:
  explicit Mutator(unsigned seed) : random_(seed) {}

  int below(int64_t count) { return static_cast<int>(random_() % count); }

  void change(onnx::GraphProto& graph) {
    onnx::NodeProto& node = any(*graph.mutable_node());
    switch (below(9)) {
      case 0: return node.set_op_type(std::string(any_operator().name));
      case 1: any(*node.mutable_input()) = any_name(graph); return;
      case 2: return below(2) == 0 ? node.add_input(any_name(graph)) : node.clear_attribute();
      case 3: return graph.add_output()->set_name(any_name(graph));
      case 4: return change(any(*graph.mutable_initializer()));
      case 5: {
        auto& type = *any(*graph.mutable_input()).mutable_type()->mutable_tensor_type();
        return any(*type.mutable_shape()->mutable_dim()).set_dim_value(number());
      }
      case 6: return add_attribute(node);
      default: return change(any(*node.mutable_attribute()));
    }
  }

  /// Puts `other` after `graph`, with its first input read from the first output of that.
  static void append(onnx::GraphProto& graph, const onnx::GraphProto& other) {
    if (graph.output().empty() || other.input().empty()) return;
    const std::string joint = graph.output(0).name();
    const auto renamed = [&, suffix = std::to_string(graph.node_size())](const std::string& name) {
      return name == other.input(0).name() ? joint : name.empty() ? name : name + "'" + suffix;
    };
    for (onnx::NodeProto node : other.node()) {
      for (std::string& name : *node.mutable_input()) name = renamed(name);
      for (std::string& name : *node.mutable_output()) name = renamed(name);
      *graph.add_node() = node;
    }
    for (const auto& tensor : other.initializer()) {
      (*graph.add_initializer() = tensor).set_name(renamed(tensor.name()));
    }
    graph.clear_output();
    for (const auto& output : other.output()) graph.add_output()->set_name(renamed(output.name()));
  }

 private:
  template <typename T>
  T& any(google::protobuf::RepeatedPtrField<T>& field) {
    return field.empty() ? *field.Add() : field[below(field.size())];
  }

  int64_t number() {
    using Limits = std::numeric_limits<int64_t>;
    constexpr auto extremes =
        std::to_array<int64_t>({Limits::min(), Limits::max(), 1 << 24, int64_t{1} << 32,
                                int64_t{1} << 40, -(1 << 24), 64});
    return below(8) == 0 ? extremes.at(below(extremes.size())) : below(below(2) == 0 ? 6 : 20) - 2;
  }

  const Operator& any_operator() {
    const auto& operators = families()[below(std::ssize(families()))].operators;
    return operators[below(std::ssize(operators))];
  }

  std::string any_name(onnx::GraphProto& graph) {
    switch (below(5)) {
      case 0: return graph.input().empty() ? "" : any(*graph.mutable_input()).name();
      case 1: return graph.initializer().empty() ? "" : any(*graph.mutable_initializer()).name();
      case 2: return "";
      default: return any(*any(*graph.mutable_node()).mutable_output());
    }
  }

  void add_attribute(onnx::NodeProto& node) {
    for (const Family& family : families()) {
      const auto op = std::ranges::find(family.operators, node.op_type(), &Operator::name);
      if (op == family.operators.end() || op->attributes.empty()) continue;
      auto& attribute = *node.add_attribute();
      attribute.set_name(std::string(op->attributes[below(std::ssize(op->attributes))]));
      attribute.set_type(below(2) == 0 ? onnx::AttributeProto::INT : onnx::AttributeProto::INTS);
      attribute.set_i(number());
      for (int count = below(5); count > 0; --count) attribute.add_ints(number());
    }
  }

  void change(onnx::AttributeProto& attribute) {
    attribute.set_i(number());
    attribute.set_f(static_cast<float>(number()) / static_cast<float>(below(4)));
    if (!attribute.ints().empty()) attribute.set_ints(below(attribute.ints_size()), number());
    if (attribute.has_g()) change(*attribute.mutable_g());
    if (attribute.has_t()) change(*attribute.mutable_t());
  }

  /// Changes one element, or else the shape, with the data cut or stretched to match.
  void change(onnx::TensorProto& tensor) {
    std::string& bytes = *tensor.mutable_raw_data();
    const bool is_long = tensor.data_type() == onnx::TensorProto::INT64;
    const std::size_t size = is_long ? 8 : 4;
    if (bytes.size() >= size && below(2) == 0) {
      const int64_t integer = number();
      const float real = static_cast<float>(integer) / static_cast<float>(below(4));
      std::memcpy(&bytes[below(static_cast<int64_t>(bytes.size() / size)) * size],
                  is_long ? static_cast<const void*>(&integer) : &real, size);
      return;
    }
    if (tensor.dims().empty() || below(4) == 0) tensor.add_dims(1);
    if (below(4) == 0) tensor.mutable_dims()->RemoveLast();
    if (!tensor.dims().empty()) tensor.set_dims(below(tensor.dims_size()), below(9));
    std::size_t length = size;
    for (const int64_t dim : tensor.dims()) length *= static_cast<std::size_t>(dim);
    if (length < 1U << 14U) bytes.resize(length);
  }

  std::minstd_rand random_;
};

bool parse(onnx::ModelProto& model, const std::uint8_t* data, std::size_t size) {
  return model.ParseFromArray(data, static_cast<int>(size));
}

/// Returns the size written, which is 0 if there is no room.
std::size_t write(const onnx::ModelProto& model, std::uint8_t* data, std::size_t room) {
  const std::size_t size = model.ByteSizeLong();
  return size <= room && model.SerializeToArray(data, static_cast<int>(size)) ? size : 0;
}

}  // namespace
}  // namespace infer

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size,
                                               std::size_t room, unsigned seed) {
  infer::Mutator mutator(seed);
  onnx::ModelProto model;
  if (mutator.below(4) == 0 || !infer::parse(model, data, size)) {
    return LLVMFuzzerMutate(data, size, room);
  }
  mutator.change(*model.mutable_graph());
  const std::size_t written = infer::write(model, data, room);
  return written > 0 ? written : size;
}

extern "C" std::size_t LLVMFuzzerCustomCrossOver(const std::uint8_t* first, std::size_t first_size,
                                                 const std::uint8_t* second,
                                                 std::size_t second_size, std::uint8_t* data,
                                                 std::size_t room, unsigned /*seed*/) {
  onnx::ModelProto model;
  onnx::ModelProto other;
  if (!infer::parse(model, first, first_size) || !infer::parse(other, second, second_size))
    return 0;
  infer::Mutator::append(*model.mutable_graph(), other.graph());
  return infer::write(model, data, room);
}
