// Protobuf's wire format to ONNX's messages, through protozero. Google's runtime is avoided, since
// a process can hold only one version of it, and that choice belongs to the host program.
#pragma once

#include <protozero/pbf_reader.hpp>
#include <string_view>

#include "engine/onnx/budget.h"
#include "engine/onnx/messages.h"

namespace infer::proto {

/// Decodes messages, and counts what it allocates against the limits, since two bytes on the wire
/// can become hundreds in memory. Unknown fields are skipped, so files of later IR versions load.
/// Malformed input throws protozero::exception.
class Decoder {
 public:
  // The field numbers on the path from a model to its weights.
  static constexpr std::uint32_t graph_of_model = 7;
  static constexpr std::uint32_t initializer_of_graph = 5;
  static constexpr std::uint32_t raw_data_of_tensor = 9;

  Decoder(Slab& slab, const ModelLimits& limits) : slab_(slab), limits_(limits), budget_(limits) {}

  /// Adds the fields in `bytes` to `message`.
  template <typename Message>
  void merge(std::string_view bytes, Message& message) {
    for (Field field(bytes.data(), bytes.size()); field.next();) read(field, message);
  }

  /// A new element at the end of `list`.
  template <typename Item>
  Item& add(std::vector<Item>& list) {
    budget_.count_bytes(sizeof(Item));
    return list.emplace_back();
  }

  Slab::Piece allocate_raw_data(std::size_t size);

 private:
  using Field = protozero::pbf_reader;

  // Each overload reads or skips the current field.
  void read(Field& field, Model& model);
  void read(Field& field, Function& function);
  void read(Field& field, Graph& graph);
  void read(Field& field, Node& node);
  void read(Field& field, Attribute& attribute);
  void read(Field& field, Tensor& tensor);
  void read(Field& field, Declaration& declaration);
  static void read(Field& field, Opset& opset);
  static void read(Field& field, Entry& entry);

  void read_type(Field type, Declaration& declaration);
  void read_node(Field& field, std::vector<Node>& nodes);
  template <typename Number>
  void read_numbers(Field& field, std::vector<Number>& numbers);
  void check_weight(std::size_t bytes) const;

  Slab& slab_;
  ModelLimits limits_;
  Budget budget_;
  std::size_t depth_ = 0;  // How deeply the current subgraph is nested.
};

}  // namespace infer::proto
