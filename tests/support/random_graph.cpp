#include "support/random_graph.h"

#include <cmath>

#include "support/dice.h"

namespace infer::test {
namespace {

constexpr int64_t side = 5;

/// Every value is a [2, channels, side, side] map, so any two can be joined.
class Grower {
 public:
  explicit Grower(unsigned seed) : dice_(seed) {}

  ModelBuilder grow() && {
    maps_.push_back({model_.input({2, 3, side, side}), 3});
    for (int64_t count = dice_.between(5, 30); count > 0; --count) maps_.push_back(next(recent()));
    model_.output(concat({maps_.back(), recent(), recent()}).name);
    model_.output(
        model_.node("ReduceMean", {recent().name}, {{"axes", Shape{0, -1}}, {"keepdims", 0}}));
    model_.output(recent().name);
    return std::move(model_);
  }

 private:
  struct Map {
    std::string name;
    int64_t channels;
  };

  Map recent() {
    const int64_t last = std::ssize(maps_) - 1;
    return maps_[dice_.between(dice_.one_in(3) ? 0 : std::max<int64_t>(0, last - 2), last)];
  }

  Map conv(const Map& x, int64_t outputs, int64_t kernel, int64_t groups = 1, bool same = true) {
    const int64_t inputs = x.channels / groups;
    const float range = 1.5F / std::sqrt(static_cast<float>(inputs * kernel * kernel));
    return {model_.node("Conv",
                        {x.name, model_.weights({outputs, inputs, kernel, kernel}, -range, range)},
                        {{"auto_pad", same ? "SAME_UPPER" : "VALID"}, {"group", groups}}),
            outputs};
  }

  Map concat(const std::vector<Map>& parts) {
    std::vector<std::string> names;
    int64_t channels = 0;
    for (const Map& part : parts) {
      names.push_back(part.name);
      channels += part.channels;
    }
    return {model_.node("Concat", names, {{"axis", 1}}), channels};
  }

  Map next(const Map& x) {
    const int64_t c = x.channels;
    const auto apply = [&](const std::string& op, std::vector<std::string> more = {},
                           const Attributes& attributes = {}) {
      more.insert(more.begin(), x.name);
      return Map{model_.node(op, more, attributes), c};
    };
    switch (c > 40 ? 0 : dice_.between(0, 18)) {
      case 0:
      case 1: return conv(x, dice_.between(1, 20), dice_.pick({1, 3}));
      case 2: return conv(x, c, 3, c);
      case 3: return apply(dice_.pick({"Relu", "Tanh", "Identity"}));
      case 4:
        return apply("BatchNormalization", {model_.weights({c}), model_.weights({c}),
                                            model_.weights({c}), model_.weights({c}, 1, 2)});
      case 5: return apply("Add", {conv(recent(), c, 1).name});
      case 6:
        return apply(dice_.pick({"Add", "Mul"}),
                     {model_.weights(dice_.pick<Shape>({{}, {side}, {c, 1, 1}, {2, c, side, 1}}))});
      case 7:
        return apply(dice_.pick({"MaxPool", "AveragePool"}), {},
                     {{"kernel_shape", Shape{3, 3}}, {"pads", Shape{1, 1, 1, 1}}});
      case 8: return apply("Transpose", {}, {{"perm", Shape{0, 1, 3, 2}}});
      case 9:
        return conv(apply("Pad", {model_.integers({0, 0, 2, 0, 0, 0, 0, 2})}), 6, 3, 1, false);
      case 10: return apply("Reshape", {model_.integers({2, -1, side, side})});
      case 11:
        return {
            apply("Slice", {model_.integers({c / 2}), model_.integers({c}), model_.integers({1})})
                .name,
            c - c / 2};
      case 12:
        return apply("InstanceNormalization", {model_.weights({c}), model_.weights({c})},
                     {{"epsilon", 1.0F}});
      case 13: return apply("Mul", {apply(dice_.pick({"Sigmoid", "HardSigmoid", "Tanh"})).name});
      case 14:
        return apply("ConvTranspose", {model_.weights({c, 1, 2, 2})},
                     {{"group", c}, {"strides", Shape{2, 2}}, {"pads", Shape{2, 3, 3, 2}}});
      case 15: {
        const Map rows = apply("Reshape", {model_.integers({2, c, 1, side * side})});
        return {model_.node("Reshape", {model_.node("Softmax", {rows.name}, {{"axis", 1}}),
                                        model_.integers({2, c, side, side})}),
                c};
      }
      case 16: return concat({x, conv(concat({x}), 4, 1)});
      default: return concat({x, recent()});
    }
  }

  Dice dice_;
  ModelBuilder model_;
  std::vector<Map> maps_;
};

}  // namespace

ModelBuilder random_graph(unsigned seed) { return Grower(seed).grow(); }

}  // namespace infer::test
