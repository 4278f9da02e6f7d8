#pragma once

#include <memory>
#include <random>
#include <string>
#include <vector>

#include "engine/graph/attributes.h"
#include "engine/graph/tensor_type.h"

namespace onnx {
class ModelProto;
}

namespace infer::test {

/// Writes ONNX models. Values are known by name, and "" is an input that is left out.
class ModelBuilder {
 public:
  explicit ModelBuilder(int opset = 17);
  ModelBuilder(ModelBuilder&& other) noexcept;
  ~ModelBuilder();

  /// Named "x0", "x1" and so on. A dimension of -1 is free.
  std::string input(const Shape& shape, DataType type = DataType::float32);
  std::string constant(const Tensor& tensor);
  std::string integers(const Shape& values) { return constant(make_vector(values)); }
  std::string scalar(float value) { return constant(make_tensor(std::vector{value}, {})); }
  /// A constant of seeded random numbers.
  std::string weights(const Shape& shape, float low = -1, float high = 1);

  /// Returns its output. Both are named after the operator and the node's number: "Conv_0".
  std::string node(const std::string& op, const std::vector<std::string>& inputs,
                   const Attributes& attributes = {});
  void output(const std::string& value, DataType type = DataType::float32);
  void metadata(const std::string& key, const std::string& value);

  /// For what the calls above cannot say.
  onnx::ModelProto& proto() { return *proto_; }
  /// The contents of the model's file.
  [[nodiscard]] std::string bytes() const;

 private:
  std::unique_ptr<onnx::ModelProto> proto_;
  std::mt19937 random_;
};

Tensor random_tensor(const Shape& shape, std::mt19937& random, float low = -1, float high = 1);

}  // namespace infer::test
