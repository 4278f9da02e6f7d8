#include "support/random_quantized_graph.h"

#include "onnx.pb.h"

namespace infer::test {
namespace {

constexpr int64_t quantized_side = 4;

/// Every value is a [2, channels, side, side] map, so any two can be joined.
class QuantizedGrower {
 public:
  explicit QuantizedGrower(QuantizedModel& quantized)
      : q_(quantized), dice_(q_.dice), model_(q_.model), usual_(q_.any_quantization()) {}

  void grow() {
    values_.push_back({q_.float_input({2, 3, quantized_side, quantized_side}), true});
    values_.push_back(rounded(values_[0]));
    for (int64_t count = dice_.between(4, 24); count > 0; --count) {
      Value value = next(recent());
      while (dice_.one_in(2)) value = rounded(value);
      values_.push_back(value);
    }
    model_.output(concat({values_.back(), recent(), recent()}).name);
    model_.output(
        model_.node("Gemm", flattened_with_weights(shortened(recent())), {{"transB", 1}}));
    model_.output(recent().name);
  }

 private:
  struct Value : Map {
    bool is_short;  ///< Whether it has so few bits that sums of its products are exact.
  };

  Value recent() {
    const int64_t last = std::ssize(values_) - 1;
    return values_[dice_.between(dice_.one_in(4) ? 0 : std::max<int64_t>(0, last - 1), last)];
  }

  /// Many share a quantization, so that roundings are idle and concatenations are copies.
  Value rounded(const Map& x) {
    return {q_.rounded(x, dice_.one_in(2) ? usual_ : q_.any_quantization()), true};
  }
  Value shortened(const Value& x) { return x.is_short ? x : rounded(x); }

  std::vector<std::string> flattened_with_weights(const Value& x) {
    const Value mean = rounded(q_.apply("GlobalAveragePool", x));
    return {q_.apply("Flatten", mean).name, q_.weights({5, x.channels}), q_.bias(5)};
  }

  /// Fewer than 16 outputs keep a layer of floats from Winograd's method, which is not exact.
  Value conv(const Value& x, int64_t outputs, int64_t kernel, int64_t groups = 1,
             const std::string& padding = "SAME_UPPER") {
    q_.weight_zero = dice_.one_in(10) ? 3 : 0;
    return {q_.conv(shortened(x), outputs, {kernel, kernel}, {{"auto_pad", padding}}, groups),
            false};
  }

  Value concat(const std::vector<Value>& parts) {
    return {q_.concat({parts.begin(), parts.end()}), std::ranges::all_of(parts, &Value::is_short)};
  }

  /// Another value with the channels of `x`.
  Value like(const Value& x) {
    Value other = recent();
    if (other.channels == x.channels && !dice_.one_in(3)) return other;
    const Value sums = conv(other, x.channels, 1);
    return dice_.one_in(2) ? sums : rounded(sums);
  }

  Map sliced(const Map& x, const Shape& starts, const Shape& ends, const Shape& steps) {
    return q_.apply("Slice", x,
                    {model_.integers(starts), model_.integers(ends), model_.integers({2, 3}),
                     model_.integers(steps)});
  }

  /// Operators that only choose among the elements of `x`, or add constant ones.
  Map moved(const Value& x) {
    const int64_t c = x.channels;
    const auto integers = [&](const Shape& values) { return model_.integers(values); };
    switch (dice_.between(0, 13)) {
      case 0: return q_.apply("Transpose", x, {}, {{"perm", Shape{0, 1, 3, 2}}});
      case 1:
        return q_.apply("Reshape", q_.apply("Flatten", x),
                        {integers({2, c, quantized_side, quantized_side})});
      case 2:
        return {q_.apply("Slice", x, {integers({c / 2}), integers({c}), integers({1})}).name,
                c - c / 2};
      case 3:
        return q_.apply("MaxPool", x, {},
                        {{"kernel_shape", Shape{3, 3}}, {"pads", Shape{1, 1, 1, 1}}});
      case 4: {
        const Map half =
            q_.apply("MaxPool", x, {}, {{"kernel_shape", Shape{2, 2}}, {"strides", Shape{2, 2}}});
        return q_.apply("Resize", half, {"", "", integers({2, c, quantized_side, quantized_side})});
      }
      case 5:
        return q_.apply(
            "Pad", x,
            {integers({0, 0, 1, -1, 0, 0, -1, 1}), model_.scalar(dice_.pick({0.0F, 3.0F / 128}))});
      case 6:
        return q_.apply("Gather", x, {integers({1, 1, 3, 0})}, {{"axis", dice_.between(2, 3)}});
      case 7: {
        const int64_t cut = dice_.between(0, c - 1);
        const Map first{q_.apply("Split", x, {integers({cut, c - cut})}, {{"axis", 1}}).name, cut};
        const Map second{first.name + "_rest", c - cut};
        model_.proto().mutable_graph()->mutable_node()->rbegin()->add_output(second.name);
        return dice_.one_in(2) ? q_.concat({second, first}) : q_.concat({first, second, second});
      }
      case 8: {
        const Map padded = q_.apply("Pad", x, {integers({0, 0, 1, 0, 0, 0, 0, 1})},
                                    {{"mode", dice_.pick({"edge", "reflect"})}});
        return sliced(padded, {0, 1}, {quantized_side, quantized_side + 1}, {1, 1});
      }
      case 9: {
        const Map twice = dice_.one_in(2) ? q_.apply("Tile", x, {integers({1, 1, 2, 1})})
                                          : q_.apply("Concat", x, {x.name}, {{"axis", 2}});
        return sliced(twice, {-1, 0}, {0, quantized_side}, {-2, 1});
      }
      case 10: {
        const Map deep = q_.apply("SpaceToDepth", x, {}, {{"blocksize", 2}});
        return q_.apply("DepthToSpace", deep, {}, {{"blocksize", 2}, {"mode", "CRD"}});
      }
      case 11:
        return q_.apply("Expand", q_.apply("GlobalMaxPool", x),
                        {integers({2, c, quantized_side, quantized_side})});
      case 12: {  // A shuffle of all but the batch.
        const Map rows =
            q_.apply("Reshape", x, {integers({2, c, quantized_side * quantized_side})});
        return q_.apply("Reshape", q_.apply("Transpose", rows, {}, {{"perm", Shape{0, 2, 1}}}),
                        {integers({2, c, quantized_side, quantized_side})});
      }
      default:
        return q_.concat(
            {x, {model_.constant(q_.values({2, 1, quantized_side, quantized_side})), 1}});
    }
  }

  Value next(const Value& x) {
    const int64_t c = x.channels;
    switch (c > 30 ? 0 : dice_.between(0, 20)) {
      case 0:
      case 1:
      case 2: return conv(x, dice_.between(1, 12), dice_.pick({1, 1, 3}));
      case 3: return conv(x, c, dice_.pick({1, 3, 3}), c);
      case 4: {
        const Value padded{
            q_.apply("Pad", shortened(x), {model_.integers({0, 0, 2, 0, 0, 0, 0, 2})}), true};
        return conv(dice_.one_in(2) ? padded : rounded(padded), 8, 3, 1, "VALID");
      }
      case 5: return {q_.apply("Relu", x), x.is_short};
      case 6:
      case 7: return {q_.activated(x), false};
      case 8:
      case 9: return {q_.apply("Add", x, {like(x).name}), false};
      case 10: {
        const Value y = shortened(x);
        const Map gate = q_.apply("HardSigmoid", y, {}, {{"alpha", 0.25F}});
        return rounded(q_.apply("Mul", y, {dice_.one_in(2) ? gate.name : rounded(gate).name}));
      }
      case 11: {
        const Tensor operand =
            q_.values(dice_.pick<Shape>({{}, {c, 1, 1}, {2, c, quantized_side, quantized_side}}));
        return rounded(
            q_.apply(dice_.pick({"Add", "Mul", "Max"}), shortened(x), {model_.constant(operand)}));
      }
      case 12:
        return {q_.apply("AveragePool", shortened(x), {},
                         {{"kernel_shape", Shape{2, 2}},
                          {"pads", Shape{1, 0, 0, 1}},
                          {"count_include_pad", dice_.between(0, 1)}}),
                false};
      case 13:
        return {q_.apply("ConvTranspose", shortened(x), {q_.weights({c, 1, 2, 2})},
                         {{"group", c}, {"strides", Shape{2, 2}}, {"pads", Shape{1, 2, 3, 2}}}),
                false};
      case 14: {
        const Value y = shortened(x);
        const Value gate = rounded(conv(rounded(q_.apply("GlobalAveragePool", y)), c, 1));
        return rounded(q_.apply("Mul", y, {gate.name}));
      }
      case 15:
      case 16:
      case 17:
      case 18: return {moved(x), x.is_short};
      default: return concat({x, recent()});
    }
  }

  QuantizedModel& q_;
  Dice& dice_;
  ModelBuilder& model_;
  Quantization usual_;
  std::vector<Value> values_;
};

}  // namespace

void grow_random_graph(QuantizedModel& quantized) { QuantizedGrower(quantized).grow(); }

}  // namespace infer::test
