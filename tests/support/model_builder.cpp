#include "support/model_builder.h"

#include "base/file.h"
#include "engine/onnx/tensors.h"
#include "onnx.pb.h"

namespace infer::test {
namespace {

int onnx_type(DataType type) {
  int number = 0;
  while (data_type_from_onnx(number) != type) ++number;
  return number;
}

void store(const Tensor& tensor, onnx::TensorProto& proto) {
  proto.set_data_type(onnx_type(tensor.type()));
  proto.mutable_dims()->Add(tensor.shape().begin(), tensor.shape().end());
  proto.set_raw_data(std::string(as_text(tensor.bytes())));
}

void store(const Attribute& attribute, onnx::AttributeProto& proto) {
  if (const auto* integer = std::get_if<int64_t>(&attribute)) {
    proto.set_type(onnx::AttributeProto::INT);
    proto.set_i(*integer);
  } else if (const auto* number = std::get_if<float>(&attribute)) {
    proto.set_type(onnx::AttributeProto::FLOAT);
    proto.set_f(*number);
  } else if (const auto* text = std::get_if<std::string>(&attribute)) {
    proto.set_type(onnx::AttributeProto::STRING);
    proto.set_s(*text);
  } else if (const auto* integers = std::get_if<Shape>(&attribute)) {
    proto.set_type(onnx::AttributeProto::INTS);
    proto.mutable_ints()->Add(integers->begin(), integers->end());
  } else {
    proto.set_type(onnx::AttributeProto::TENSOR);
    store(std::get<Tensor>(attribute), *proto.mutable_t());
  }
}

}  // namespace

ModelBuilder::ModelBuilder(int opset) : proto_(std::make_unique<onnx::ModelProto>()) {
  proto_->set_ir_version(8);
  proto_->add_opset_import()->set_version(opset);
}

ModelBuilder::ModelBuilder(ModelBuilder&& other) noexcept = default;
ModelBuilder::~ModelBuilder() = default;

std::string ModelBuilder::input(const Shape& shape, DataType type) {
  auto& input = *proto_->mutable_graph()->add_input();
  input.set_name(fmt::format("x{}", proto_->graph().input_size() - 1));
  auto& tensor = *input.mutable_type()->mutable_tensor_type();
  tensor.set_elem_type(onnx_type(type));
  auto& dims = *tensor.mutable_shape();
  for (const int64_t dim : shape) {
    if (dim < 0) {
      dims.add_dim()->set_dim_param("free");
    } else {
      dims.add_dim()->set_dim_value(dim);
    }
  }
  return input.name();
}

std::string ModelBuilder::constant(const Tensor& tensor) {
  auto& initializer = *proto_->mutable_graph()->add_initializer();
  initializer.set_name(fmt::format("c{}", proto_->graph().initializer_size() - 1));
  store(tensor, initializer);
  return initializer.name();
}

std::string ModelBuilder::weights(const Shape& shape, float low, float high) {
  return constant(random_tensor(shape, random_, low, high));
}

std::string ModelBuilder::node(const std::string& op, const std::vector<std::string>& inputs,
                               const Attributes& attributes) {
  auto& node = *proto_->mutable_graph()->add_node();
  node.set_op_type(op);
  node.set_name(fmt::format("{}_{}", op, proto_->graph().node_size() - 1));
  node.add_output(node.name());
  for (const std::string& input : inputs) node.add_input(input);
  for (const auto& [name, value] : attributes) {
    auto& attribute = *node.add_attribute();
    attribute.set_name(name);
    store(value, attribute);
  }
  return node.name();
}

void ModelBuilder::output(const std::string& value, DataType type) {
  auto& output = *proto_->mutable_graph()->add_output();
  output.set_name(value);
  output.mutable_type()->mutable_tensor_type()->set_elem_type(onnx_type(type));
}

void ModelBuilder::metadata(const std::string& key, const std::string& value) {
  auto& entry = *proto_->add_metadata_props();
  entry.set_key(key);
  entry.set_value(value);
}

std::string ModelBuilder::bytes() const { return proto_->SerializeAsString(); }

Tensor random_tensor(const Shape& shape, std::mt19937& random, float low, float high) {
  Tensor tensor(DataType::float32, shape);
  std::uniform_real_distribution<float> uniform(low, high);
  for (float& value : tensor.mutable_values<float>()) value = uniform(random);
  return tensor;
}

}  // namespace infer::test
