#pragma once

#include <string>
#include <vector>

#include "engine/graph/quantization.h"
#include "support/dice.h"
#include "support/map.h"
#include "support/model_builder.h"

namespace infer::test {

/// Writes a QDQ model from seeded choices: u8 or s8, any zero point, one scale or one a channel.
/// Scales are powers of two and sums fit in a float, so no order of arithmetic changes a result.
class QuantizedModel {
 public:
  explicit QuantizedModel(unsigned seed) : dice(seed) {}

  /// One that spans most values of a map.
  Quantization any_quantization();

  /// A QuantizeLinear and a DequantizeLinear.
  Map rounded(const Map& x, Quantization quantization);
  Map rounded(const Map& x) { return rounded(x, any_quantization()); }

  Map float_input(const Shape& shape) { return {model.input(shape), shape[1]}; }
  Map input(const Shape& shape) { return rounded(float_input(shape)); }

  /// Dequantised weights with their outputs on `axis`. Those are about as large as the inputs.
  std::string weights(const Shape& shape, int64_t axis = 0);
  /// Dequantised from int32.
  std::string bias(int64_t outputs);
  /// Floats for an input or a constant. Some are ties on a quantization, and some lie beyond its
  /// ends.
  Tensor values(const Shape& shape);

  // None of these rounds its result.
  Map conv(const Map& x, int64_t outputs, const Shape& kernel = {1, 1}, Attributes attributes = {},
           int64_t groups = 1);
  /// For an operator that keeps the number of channels.
  Map apply(const std::string& op, const Map& x, std::vector<std::string> more = {},
            const Attributes& attributes = {});
  Map clip(const Map& x, float low, float high);
  /// Nothing, a clip, or another activation that is exact in floats.
  Map activated(const Map& x);
  Map concat(const std::vector<Map>& parts);

  Dice dice;
  ModelBuilder model;

  /// Levels that the weights repeat, unless it is empty and they are random.
  std::vector<int64_t> weight_pattern;
  /// Moves the weights' zero point off the middle of their range.
  int weight_zero = 0;
  /// Makes scales arbitrary numbers instead.
  bool has_any_scales = false;

 private:
  float scale(int64_t exponent);
  std::string bytes(const std::vector<int64_t>& levels, const Shape& shape, bool is_signed);
};

}  // namespace infer::test
