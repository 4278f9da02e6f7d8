#include "engine/onnx/decoder.h"

#include <algorithm>
#include <type_traits>

#include "base/file.h"
#include "base/sizes.h"

namespace infer::proto {
namespace {

using protozero::pbf_wire_type;

// A field number combined with a wire type, for use as a case label.
constexpr std::uint32_t integer(std::uint32_t number) {
  return protozero::tag_and_type(number, pbf_wire_type::varint);
}
constexpr std::uint32_t real(std::uint32_t number) {
  return protozero::tag_and_type(number, pbf_wire_type::fixed32);
}
constexpr std::uint32_t long_real(std::uint32_t number) {
  return protozero::tag_and_type(number, pbf_wire_type::fixed64);
}
/// A string, a message, or packed numbers.
constexpr std::uint32_t sized(std::uint32_t number) {
  return protozero::tag_and_type(number, pbf_wire_type::length_delimited);
}

std::string_view contents(protozero::pbf_reader& field) {
  const protozero::data_view view = field.get_view();
  return {view.data(), view.size()};
}

template <typename T>
void set(T& member, std::type_identity_t<T> value) {
  member = std::move(value);
}

}  // namespace

/// The graph field is not handled here: model_file.cpp parses it as it streams in.
void Decoder::read(Field& field, Model& model) {
  switch (field.tag_and_type()) {
    case sized(2): return set(model.producer_name, field.get_string());
    case sized(3): return set(model.producer_version, field.get_string());
    case sized(4): return set(model.domain, field.get_string());
    case integer(5): return set(model.version.emplace(), field.get_int64());
    case sized(6): return set(model.text, field.get_string());
    case sized(8): return merge(contents(field), add(model.opsets));
    case sized(14): return merge(contents(field), add(model.metadata));
    case sized(25): return merge(contents(field), add(model.functions));
    default: return field.skip();
  }
}

void Decoder::read(Field& field, Function& function) {
  switch (field.tag_and_type()) {
    case sized(1): return set(function.name, field.get_string());
    case sized(4): return set(add(function.inputs), field.get_string());
    case sized(5): return set(add(function.outputs), field.get_string());
    case sized(7): return read_node(field, function.nodes);
    case sized(9): return merge(contents(field), add(function.opsets));
    case sized(10): return set(function.domain, field.get_string());
    case sized(11): return merge(contents(field), add(function.defaults));
    case sized(13): return set(function.overload, field.get_string());
    default: return field.skip();
  }
}

void Decoder::read(Field& field, Graph& graph) {
  switch (field.tag_and_type()) {
    case sized(1): return read_node(field, graph.nodes);
    case sized(initializer_of_graph): return merge(contents(field), add(graph.initializers));
    case sized(2): return set(graph.name, field.get_string());
    case sized(10): return set(graph.text, field.get_string());
    case sized(11): return merge(contents(field), add(graph.inputs));
    case sized(12): return merge(contents(field), add(graph.outputs));
    case sized(13): return merge(contents(field), add(graph.inner_values));
    case sized(15): graph.has_sparse_initializers = true; [[fallthrough]];
    default: return field.skip();
  }
}

void Decoder::read(Field& field, Node& node) {
  switch (field.tag_and_type()) {
    case sized(1): return set(add(node.inputs), field.get_string());
    case sized(2): return set(add(node.outputs), field.get_string());
    case sized(3): return set(node.name, field.get_string());
    case sized(4): return set(node.op_type, field.get_string());
    case sized(5): return merge(contents(field), add(node.attributes));
    case sized(7): return set(node.domain, field.get_string());
    case sized(8): return set(node.overload, field.get_string());
    default: return field.skip();
  }
}

void Decoder::read(Field& field, Attribute& attribute) {
  const auto merge_into = [&]<typename Message>(std::unique_ptr<Message>& message) {
    budget_.count_bytes(sizeof(Message));
    if (!message) message = std::make_unique<Message>();
    merge(contents(field), *message);
  };
  switch (field.tag_and_type()) {
    case sized(1): return set(attribute.name, field.get_string());
    case real(2): return set(attribute.real, field.get_float());
    case integer(3): return set(attribute.integer, field.get_int64());
    case sized(4): return set(attribute.text, field.get_string());
    case sized(5): return merge_into(attribute.tensor);
    case sized(6):
      budget_.check_nesting(++depth_);
      merge_into(attribute.graph);
      --depth_;
      return;
    case real(7):
    case sized(7): return read_numbers(field, attribute.reals);
    case integer(8):
    case sized(8): return read_numbers(field, attribute.integers);
    case sized(9): return set(add(attribute.texts), field.get_string());
    case integer(20): return set(attribute.type, Attribute::Type{field.get_int64()});
    case sized(21): return set(attribute.reference, field.get_string());
    default: return field.skip();
  }
}

void Decoder::read(Field& field, Tensor& tensor) {
  switch (field.tag_and_type()) {
    case integer(1):
    case sized(1): return read_numbers(field, tensor.dims);
    case integer(2): return set(tensor.data_type, field.get_int64());
    case real(4):
    case sized(4): return read_numbers(field, tensor.floats);
    case integer(5):
    case sized(5):
    case integer(7):
    case sized(7): return read_numbers(field, tensor.integers);
    case sized(8): return set(tensor.name, field.get_string());
    case sized(raw_data_of_tensor): {
      const auto bytes = as_bytes(contents(field));
      tensor.raw_data = allocate_raw_data(bytes.size());
      std::ranges::copy(bytes, tensor.raw_data->bytes.begin());
      return;
    }
    case long_real(10):
    case sized(10): return read_numbers(field, tensor.doubles);
    case sized(13): return merge(contents(field), add(tensor.external_data));
    case integer(14): return set(tensor.is_external, field.get_int64() == 1);
    default: return field.skip();
  }
}

void Decoder::read(Field& field, Declaration& declaration) {
  switch (field.tag_and_type()) {
    case sized(1): return set(declaration.name, field.get_string());
    case sized(2): return read_type(field.get_message(), declaration);
    default: return field.skip();
  }
}

void Decoder::read(Field& field, Opset& opset) {
  switch (field.tag_and_type()) {
    case sized(1): return set(opset.domain, field.get_string());
    case integer(2): return set(opset.version, field.get_int64());
    default: return field.skip();
  }
}

void Decoder::read(Field& field, Entry& entry) {
  switch (field.tag_and_type()) {
    case sized(1): return set(entry.key, field.get_string());
    case sized(2): return set(entry.value, field.get_string());
    default: return field.skip();
  }
}

/// A TypeProto's field 1 is a tensor's type, whose 1 is the element's and whose 2 is a shape. A
/// shape's 1 is each dimension, and a dimension's 1 is its length or its 2 its name.
void Decoder::read_type(Field type, Declaration& declaration) {
  declaration.kind = Declaration::Kind::other;
  if (!type.next(1, pbf_wire_type::length_delimited)) return;
  declaration.kind = Declaration::Kind::tensor;
  for (Field field = type.get_message(); field.next();) {
    if (field.tag_and_type() == integer(1)) {
      declaration.data_type = field.get_int64();
    } else if (field.tag_and_type() == sized(2)) {
      Shape& shape = declaration.shape.emplace();
      declaration.dimension_names.clear();
      for (Field dims = field.get_message(); dims.next(1, pbf_wire_type::length_delimited);) {
        int64_t& length = add(shape) = -1;
        std::string& name = add(declaration.dimension_names);
        for (Field dim = dims.get_message(); dim.next();) {
          switch (dim.tag_and_type()) {
            case integer(1): length = std::max<int64_t>(dim.get_int64(), -1); break;
            case sized(2): set(name, dim.get_string()); break;
            default: dim.skip();
          }
        }
      }
    } else {
      field.skip();
    }
  }
}

void Decoder::read_node(Field& field, std::vector<Node>& nodes) {
  budget_.count_node();
  merge(contents(field), nodes.emplace_back());
}

/// One number, or a packed run of them.
template <typename Number>
void Decoder::read_numbers(Field& field, std::vector<Number>& numbers) {
  const auto append = [&](auto one, auto packed) {
    if (field.wire_type() != pbf_wire_type::length_delimited) {
      check_weight(numbers.size() * sizeof(Number));
      return numbers.push_back((field.*one)());
    }
    const auto run = (field.*packed)();
    check_weight((numbers.size() + run.size()) * sizeof(Number));
    if (numbers.empty()) numbers.reserve(run.size());
    std::copy(run.begin(), run.end(), std::back_inserter(numbers));
  };
  if constexpr (std::is_same_v<Number, float>) {
    append(&Field::get_float, &Field::get_packed_float);
  } else if constexpr (std::is_same_v<Number, double>) {
    append(&Field::get_double, &Field::get_packed_double);
  } else {
    append(&Field::get_int64, &Field::get_packed_int64);
  }
}

Slab::Piece Decoder::allocate_raw_data(std::size_t size) {
  check_weight(size);
  budget_.count_parts(1);
  return slab_.allocate(size);
}

void Decoder::check_weight(std::size_t bytes) const {
  if (bytes > limits_.tensor_bytes) {
    fail_past_limit("a weight", bytes, limits_.tensor_bytes, "one tensor");
  }
}

}  // namespace infer::proto
