// The parts of ONNX's messages that infer reads. onnx.proto gives their meaning.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/slab.h"
#include "infer/tensor.h"

namespace infer::proto {

struct Entry {
  std::string key;
  std::string value;
};

struct Opset {
  std::string domain;
  int64_t version = 0;
};

// The ONNX type numbers that infer recognises but has no DataType for.
inline constexpr int64_t uint16 = 4;
inline constexpr int64_t int16 = 5;
inline constexpr int64_t string = 8;
inline constexpr int64_t float16 = 10;
inline constexpr int64_t bfloat16 = 16;

struct Tensor {
  std::string name;
  Shape dims;
  int64_t data_type = 0;
  std::optional<Slab::Piece> raw_data;
  std::vector<float> floats;
  std::vector<double> doubles;
  std::vector<int64_t> integers;  ///< Integers of any width, or the bits of 16-bit floats.
  bool is_external = false;
  std::vector<Entry> external_data;
};

/// A ValueInfoProto.
struct Declaration {
  enum class Kind { untyped, tensor, other };

  std::string name;
  Kind kind = Kind::untyped;
  int64_t data_type = 0;
  std::optional<Shape> shape{};  ///< With -1 for a dimension that is not a number.
  std::vector<std::string> dimension_names{};
};

struct Graph;

struct Attribute {
  enum class Type : int64_t { none, real, integer, text, tensor, graph, reals, integers, texts };

  std::string name;
  std::string reference;  ///< Within a function, the attribute of the call that this stands for.
  Type type = Type::none;
  float real = 0;
  int64_t integer = 0;
  std::string text;
  std::vector<std::string> texts;
  std::vector<float> reals;
  std::vector<int64_t> integers;
  std::unique_ptr<Tensor> tensor;
  std::unique_ptr<Graph> graph;
};

struct Node {
  std::string name;
  std::string domain;
  std::string op_type;
  std::string overload;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::vector<Attribute> attributes;
};

struct Graph {
  std::vector<Node> nodes;
  std::vector<Tensor> initializers;
  bool has_sparse_initializers = false;
  std::vector<Declaration> inputs;
  std::vector<Declaration> outputs;
  std::vector<Declaration> inner_values;
  std::string name;
  std::string text;
};

struct Function {
  std::string name;
  std::string domain;
  std::string overload;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::vector<Attribute> defaults;
  std::vector<Node> nodes;
  std::vector<Opset> opsets;
};

struct Model {
  std::string producer_name;
  std::string producer_version;
  std::string domain;
  std::optional<int64_t> version;
  std::string text;
  std::optional<Graph> graph;
  std::vector<Opset> opsets;
  std::vector<Entry> metadata;
  std::vector<Function> functions;
};

}  // namespace infer::proto
