#include "support/quantized_model.h"

#include <bit>
#include <cmath>

namespace infer::test {

float QuantizedModel::scale(int64_t exponent) {
  const float mantissa = has_any_scales ? static_cast<float>(dice.between(700, 1400)) / 999 : 1;
  return std::ldexp(mantissa, static_cast<int>(exponent));
}

// As unsigned bytes, the levels lie around 128.
std::string QuantizedModel::bytes(const std::vector<int64_t>& levels, const Shape& shape,
                                  bool is_signed) {
  Tensor tensor(is_signed ? DataType::int8 : DataType::uint8, shape);
  std::ranges::transform(levels, tensor.mutable_bytes().begin(), [=](int64_t level) {
    return static_cast<std::byte>(is_signed ? level : level + 128);
  });
  return model.constant(tensor);
}

Quantization QuantizedModel::any_quantization() {
  return {
      scale(dice.between(-6, -4)),
      static_cast<int>(dice.pick<int64_t>({0, 128, dice.between(1, 255), dice.between(90, 160)}))};
}

Map QuantizedModel::rounded(const Map& x, Quantization quantization) {
  const std::vector parameters{model.scalar(quantization.scale),
                               bytes({quantization.zero - 128}, {}, dice.one_in(2))};
  return apply("DequantizeLinear", apply("QuantizeLinear", x, parameters), parameters);
}

std::string QuantizedModel::weights(const Shape& shape, int64_t axis) {
  const auto depth = static_cast<std::uint64_t>(element_count(shape) / shape[axis]);
  const int64_t exponent = -6 - static_cast<int64_t>(std::bit_width(depth)) / 2;
  const Shape each = dice.one_in(3) ? Shape{} : Shape{shape[axis]};
  std::vector<float> scales(element_count(each));
  for (float& value : scales) value = scale(exponent - dice.between(0, 1));
  std::vector<int64_t> levels(element_count(shape));
  for (std::size_t i = 0; i < levels.size(); ++i) {
    levels[i] = weight_pattern.empty() ? dice.between(-128, 127)
                                       : weight_pattern[i % weight_pattern.size()];
  }

  const bool is_signed = !dice.one_in(4);
  const std::vector<int64_t> zeros(scales.size(), weight_zero);
  const bool omits_zero = is_signed && weight_zero == 0 && dice.one_in(2);
  return model.node("DequantizeLinear",
                    {bytes(levels, shape, is_signed), model.constant(make_tensor(scales, each)),
                     omits_zero ? "" : bytes(zeros, each, is_signed)},
                    {{"axis", axis}});
}

std::string QuantizedModel::bias(int64_t outputs) {
  std::vector<std::int32_t> levels(outputs);
  for (std::int32_t& level : levels) level = static_cast<std::int32_t>(dice.between(-1024, 1024));
  return model.node("DequantizeLinear",
                    {model.constant(make_vector(levels)), model.scalar(scale(-10))});
}

Tensor QuantizedModel::values(const Shape& shape) {
  Tensor tensor(DataType::float32, shape);
  for (float& x : tensor.mutable_values<float>()) {
    x = static_cast<float>(dice.between(-512, 512)) / 128;
  }
  return tensor;
}

Map QuantizedModel::conv(const Map& x, int64_t outputs, const Shape& kernel, Attributes attributes,
                         int64_t groups) {
  attributes["group"] = groups;
  Shape shape{outputs, x.channels / groups};
  shape.insert(shape.end(), kernel.begin(), kernel.end());
  return {
      model.node("Conv", {x.name, weights(shape), dice.one_in(4) ? "" : bias(outputs)}, attributes),
      outputs};
}

Map QuantizedModel::apply(const std::string& op, const Map& x, std::vector<std::string> more,
                          const Attributes& attributes) {
  more.insert(more.begin(), x.name);
  return {model.node(op, more, attributes), x.channels};
}

Map QuantizedModel::clip(const Map& x, float low, float high) {
  return apply("Clip", x, {model.scalar(low), model.scalar(high)});
}

Map QuantizedModel::activated(const Map& x) {
  switch (dice.between(0, 6)) {
    case 0:
    case 1: return apply("Relu", x);
    case 2: return clip(x, 0, 6);
    case 3:
      return clip(x, -91.0F / 128, 165.0F / 128);  // Between the levels of every quantization.
    case 4: return apply("LeakyRelu", x, {}, {{"alpha", 0.5F}});
    default: return x;
  }
}

Map QuantizedModel::concat(const std::vector<Map>& parts) {
  std::vector<std::string> names;
  int64_t channels = 0;
  for (const Map& part : parts) {
    names.push_back(part.name);
    channels += part.channels;
  }
  return {model.node("Concat", names, {{"axis", 1}}), channels};
}

}  // namespace infer::test
