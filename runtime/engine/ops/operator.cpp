#include "engine/ops/operator.h"

#include "engine/ops/axes.h"

namespace infer {

const TensorType& Call::type(std::size_t input) const {
  require(has(input), "input {} is missing", input);
  return graph.type(node.inputs[input]);
}

const Shape& Call::float_shape(std::size_t input) const {
  if (type(input).element != DataType::float32) refuse("{} data", to_string(type(input).element));
  return shape(input);
}

const Shape& Call::real_shape(std::size_t input) const {
  return type(input).quantization || type(input).scales ? shape(input) : float_shape(input);
}

TensorType Call::real_output(const Shape& shape) const {
  const std::optional<TensorType>& chosen = graph.values[node.outputs[0]].type;
  if (chosen && chosen->quantization) return {DataType::uint8, shape, chosen->quantization};
  return {DataType::float32, shape};
}

const Tensor& Call::constant(std::size_t input) const {
  require(has(input), "input {} is missing", input);
  const Tensor* tensor = graph.constant(node.inputs[input]);
  if (tensor == nullptr) refuse("computing input {} at run time", input);
  return *tensor;
}

Shape Call::integers(std::size_t input) const {
  const Tensor& tensor = constant(input);
  if (tensor.type() == DataType::int32) {
    return {tensor.values<std::int32_t>().begin(), tensor.values<std::int32_t>().end()};
  }
  require(tensor.type() == DataType::int64, "input {} must hold integers", input);
  return {tensor.values<int64_t>().begin(), tensor.values<int64_t>().end()};
}

int64_t Call::integer(std::size_t input) const {
  require(type(input).count() == 1, "input {} must be one number", input);
  return integers(input)[0];
}

std::vector<double> Call::numbers(std::size_t input) const {
  const Tensor& tensor = constant(input);
  return visit_element(tensor.type(), [&]<typename T>(T) {
    return std::vector<double>(tensor.values<T>().begin(), tensor.values<T>().end());
  });
}

int64_t Call::axis(int64_t fallback) const {
  return resolve_axis(node.attribute("axis", fallback), rank());
}

DataType Call::common_element(std::size_t first, std::size_t second) const {
  require(type(first).element == type(second).element, "the inputs {} and {} differ in type",
          type(first).text(), type(second).text());
  return type(first).element;
}

float Call::scalar(std::size_t input) const {
  require(element_count(float_shape(input)) == 1, "input {} must be one number", input);
  return constant(input).values<float>()[0];
}

int64_t Call::output_pitch(int64_t channels) const {
  const ValueId output = node.outputs[0];
  return graph.values[output].home ? graph.pitch(output) : channels;
}

std::string refusal_from(std::string_view subject, const std::function<void()>& body) {
  try {
    body();
    return {};
  } catch (const Error& error) {
    if (error.code() == ErrorCode::unsupported_model) return error.what();
    fail(error.code() == ErrorCode::bad_argument ? ErrorCode::bad_model : error.code(), "{}: {}",
         subject, error.what());
  }
}

}  // namespace infer
