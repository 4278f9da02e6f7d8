#include "engine/onnx/fused_operators.h"

#include "engine/onnx/expansion.h"
#include "engine/onnx/packed_weights.h"

namespace infer {
namespace {

using Reals = std::vector<float>;

class FusedOperator : Expansion {
 public:
  using Expansion::Expansion;

  void run() {
    const std::string op = node_.op;
    if (op == "Affine")
      finish(add("Add", {scaled(needed(0), "alpha"), number(node_.attribute("beta", 0.0F))}));
    if (op == "Crop") crop();
    if (op == "ImageScaler") image_scaler();
    if (op == "Scale") finish(scaled(needed(0), "scale"));
    if (op == "SimplifiedLayerNormalization") node_.op = "RMSNormalization";

    constexpr std::string_view domain = "com.microsoft.";
    const std::string own = op.starts_with(domain) ? op.substr(domain.size()) : "";
    if (own == "Attention") attention();
    if (own == "BiasGelu" || own == "Gelu") finish(add("Gelu", {plus(needed(0), 1)}));
    if (own == "DynamicQuantizeMatMul") dynamic_product();
    if (own == "FastGelu")
      finish(add("Gelu", {plus(needed(0), 1)}, {{"approximate", std::string("tanh")}}));
    if (own == "FusedConv") conv();
    if (own == "FusedGemm") gemm();
    if (own == "FusedMatMul") product();
    if (own == "MatMulBnb4") finish(times_weights(unpack_bnb4({graph_, node_})));
    if (own == "MatMulIntegerToFloat")
      finish(integer_product(needed(0), needed(2), node_.input(4), 1, 3, 5));
    if (own == "MatMulNBits") finish(plus(times_weights(unpack_blocks({graph_, node_})), 5));
    if (own == "QuickGelu")
      finish(add("Swish", {needed(0)}, {{"alpha", node_.attribute("alpha", 1.702F)}}));
    if (own == "SkipLayerNormalization") skip_normalization();
  }

 private:
  /// `value` plus the input number `input`, or just `value` if that input is absent.
  ValueId plus(ValueId value, std::size_t input) {
    return node_.input(input) != no_value ? add("Add", {value, needed(input)}) : value;
  }

  ValueId scaled(ValueId value, std::string_view attribute) {
    const float factor = node_.attribute(attribute, 1.0F);
    return factor == 1 ? value : add("Mul", {value, number(factor)});
  }

  ValueId times_weights(Tensor weights) {
    return add("MatMul", {needed(0), graph_.add_constant(node_.name, std::move(weights))});
  }

  void image_scaler() {
    const Reals bias = node_.attribute("bias", Reals{0});
    const ValueId shifts = graph_.add_constant("", make_tensor(bias, {std::ssize(bias), 1, 1}));
    finish(add("Add", {scaled(needed(0), "scale"), shifts}));
  }

  void crop() {
    const Shape border = node_.attribute("border", Shape{});
    const Shape size = node_.attribute("scale", Shape{});
    require(border.size() == 4 && (size.empty() || size.size() == 2),
            "it needs four borders, and two sizes or none");
    const ValueId starts = integers({border[1], border[0]});
    const ValueId ends = size.empty()
                             ? add("Sub", {add("Shape", {needed(0)}, {{"start", int64_t{2}}}),
                                           integers({border[3], border[2]})})
                             : add("Add", {starts, integers(size)});
    finish(add("Slice", {needed(0), starts, ends, integers({2, 3})}));
  }

  /// The node's own operator, and then the activation that it names.
  ValueId activated(std::string op, ValueId residual,
                    const std::vector<std::optional<float>>& settings) {
    const std::string name = node_.attribute("activation", std::string("Identity"));
    Attributes own = node_.attributes;
    std::erase_if(own, [](const auto& entry) { return entry.first.starts_with("activation"); });
    ValueId sum = add(std::move(op), {needed(0), needed(1), node_.input(2)}, own);
    if (residual != no_value) sum = add("Add", {sum, residual});
    if (name == "Clip") {
      require(settings.size() == 2 && settings[0] && settings[1], "a Clip needs its two bounds");
      return add(name, {sum, number(*settings[0]), number(*settings[1])});
    }
    constexpr std::string_view known[] = {
        "Elu",  "HardSigmoid", "HardSwish", "Identity", "LeakyRelu", "Relu",
        "Selu", "Sigmoid",     "Softplus",  "Softsign", "Tanh",      "ThresholdedRelu"};
    if (std::ranges::count(known, name) == 0) refuse("the activation '{}'", name);
    Attributes attributes;
    constexpr std::array names{"alpha", "beta", "gamma"};
    for (std::size_t i = 0; i < std::min(settings.size(), names.size()); ++i) {
      if (settings[i]) attributes[names.at(i)] = *settings[i];
    }
    return add(name, {sum}, attributes);
  }

  void conv() {
    const Reals settings = node_.attribute("activation_params", Reals{});
    finish(activated("Conv", node_.input(3), {settings.begin(), settings.end()}));
  }

  void gemm() {
    std::vector<std::optional<float>> settings;
    for (const char* name : {"activation_alpha", "activation_beta", "activation_gamma"}) {
      const auto* value = find_attribute<float>(node_.attributes, name);
      settings.push_back(value != nullptr ? std::optional(*value) : std::nullopt);
    }
    finish(activated("Gemm", no_value, settings));
  }

  /// FusedMatMul. A transBatch flag moves its operand's first axis to the second-to-last place.
  void product() {
    const auto operand = [&](std::size_t input, const std::string& letter) {
      ValueId value = needed(input);
      if (node_.flag("transBatch" + letter))
        value = add("Einsum", {value}, {{"equation", std::string("i...j->...ij")}});
      return node_.flag("trans" + letter) ? add("SwapLastAxes", {value}) : value;
    };
    finish(scaled(add("MatMul", {operand(0, "A"), operand(1, "B")}), "alpha"));
  }

  /// Rebuilds the unfused nodes that ONNX Runtime's quantiser wrote. The last three parameters are
  /// input indices, and the bias is the input after `weights_zero`.
  ValueId integer_product(ValueId levels, ValueId scale, ValueId zero, std::size_t weights,
                          std::size_t weights_scale, std::size_t weights_zero) {
    const ValueId sums =
        add("MatMulInteger", {levels, needed(weights), zero, node_.input(weights_zero)});
    return plus(
        add("Mul", {cast(sums, DataType::float32), add("Mul", {scale, needed(weights_scale)})}),
        weights_zero + 1);
  }

  void dynamic_product() {
    const ValueId levels = add("DynamicQuantizeLinear", {needed(0)});
    const ValueId scale = graph_.add_value(node_.name);
    const ValueId zero = graph_.add_value(node_.name);
    graph_.nodes.back().outputs = {levels, scale, zero};
    finish(integer_product(levels, scale, zero, 1, 2, 3));
  }

  /// SkipLayerNormalization. Its fourth output is the sum before normalisation.
  void skip_normalization() {
    const ValueId sum = plus(add("Add", {needed(0), needed(1)}), 4);
    if (node_.outputs.size() == 4) {
      graph_.nodes.push_back({"Identity", node_.name, {sum}, {node_.outputs[3]}});
      const auto is_unnamed = [&](std::size_t i) {
        return graph_.values[node_.outputs[i]].name.empty();
      };
      if (is_unnamed(1) && is_unnamed(2)) node_.outputs.resize(1);
    }
    finish(add("LayerNormalization", {sum, needed(2), node_.input(3)},
               {{"epsilon", node_.attribute("epsilon", 1e-12F)}}));
  }

  /// One product gives the queries, the keys and the values.
  void attention() {
    if (node_.flag("unidirectional") || node_.flag("do_rotary")) refuse("attention over text");
    const Shape widths = node_.attribute("qkv_hidden_sizes", Shape{0, 0, 0});
    if (widths.size() != 3 || widths[0] != widths[1] || widths[0] != widths[2])
      refuse("unequal widths");
    const ValueId all =
        add("Reshape", {plus(add("MatMul", {needed(0), needed(1)}), 2),
                        integers({0, 0, 3, node_.attribute<int64_t>("num_heads", 1), -1})});
    const auto part = [&](int64_t number, Shape order) {
      const ValueId index = graph_.add_constant("", make_tensor<int64_t>({number}, {}));
      return add("Transpose", {add("Gather", {all, index}, {{"axis", int64_t{2}}})},
                 {{"perm", std::move(order)}});
    };
    const float given = node_.attribute("scale", 0.0F);
    const ValueId width = cast(add("Shape", {all}, {{"start", int64_t{4}}}), DataType::float32);
    const ValueId scale = given != 0 ? number(given) : add("Reciprocal", {add("Sqrt", {width})});
    const ValueId scores =
        add("MatMul", {add("Mul", {part(0, {0, 2, 1, 3}), scale}), part(1, {0, 2, 3, 1})});
    const ValueId mixed = add("MatMul", {add("Softmax", {scores}), part(2, {0, 2, 1, 3})});
    finish(add("Reshape",
               {add("Transpose", {mixed}, {{"perm", Shape{0, 2, 1, 3}}}), integers({0, 0, -1})}));
  }
};

}  // namespace

void expand_fused_operator(Graph& graph, Node& node) { FusedOperator(graph, node).run(); }

}  // namespace infer
