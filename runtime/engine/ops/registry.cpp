#include "engine/ops/registry.h"

#include <algorithm>
#include <unordered_map>

#include "engine/ops/families.h"
#include "engine/ops/window.h"

namespace infer {
namespace {

constexpr std::size_t any_number = std::numeric_limits<std::size_t>::max();
constexpr auto rewritten = nullptr;

std::vector<Family> make_families() {
  using namespace ops;  // NOLINT(google-build-using-namespace): every line below names one.
  const std::vector<std::string_view> reducing = {"keepdims", "noop_with_empty_axes"};
  // clang-format off
  return {
    {"Convolution", "Up to three dimensions; DeformConv in two", false, {
      {"Conv", conv, {3}, {"auto_pad", "dilations", "group", "kernel_shape", "pads", "strides"},
       check_window},
      {"ConvTranspose", conv_transpose, {3},
       {"auto_pad", "dilations", "group", "kernel_shape", "output_padding", "output_shape", "pads",
        "strides"}, check_window},
      {"DeformConv", deform_conv, {5},
       {"dilations", "group", "kernel_shape", "offset_group", "pads", "strides"}}}},
    {"Pooling", "Up to three dimensions", false, {
      {"AveragePool", average_pool, {1},
       {"auto_pad", "ceil_mode", "count_include_pad", "dilations", "kernel_shape", "pads",
        "strides"}, check_window},
      {"GlobalAveragePool", average_pool, {1}},
      {"GlobalLpPool", lp_pool, {1}, {"p"}},
      {"GlobalMaxPool", max_pool, {1}},
      {"LpPool", lp_pool, {1},
       {"auto_pad", "ceil_mode", "dilations", "kernel_shape", "p", "pads", "strides"},
       check_window},
      {"MaxPool", max_pool, {1},
       {"auto_pad", "ceil_mode", "dilations", "kernel_shape", "pads", "storage_order", "strides"},
       check_window}}},
    {"Products", "Einsum of up to three inputs, of any type", false, {
      {"Einsum", einsum, {3}, {"equation"}},
      {"Gemm", gemm, {3}, {"alpha", "beta", "transA", "transB"}},
      {"MatMul", mat_mul, {2}}}},
    {"Attention", "Four axes; no mask, cache, window or soft cap; not causal", false, {
      {"Attention", rewritten, {3}, {"scale", "softmax_precision"}}}},
    {"Activations", "", true, {
      {"Celu", celu, {1}, {"alpha"}},
      {"Elu", elu, {1}, {"alpha"}},
      {"Gelu", gelu, {1}, {"approximate"}},
      {"HardSigmoid", hard_sigmoid, {1}, {"alpha", "beta"}},
      {"HardSwish", hard_swish, {1}},
      {"LeakyRelu", leaky_relu, {1}, {"alpha"}},
      {"Mish", mish, {1}},
      {"PRelu", prelu, {2}},
      {"Relu", relu, {1}},
      {"Selu", selu, {1}, {"alpha", "gamma"}},
      {"Sigmoid", sigmoid, {1}},
      {"Softplus", softplus, {1}},
      {"Softsign", softsign, {1}},
      {"Swish", swish, {1}, {"alpha"}},
      {"Tanh", ops::tanh, {1}},
      {"ThresholdedRelu", thresholded_relu, {1}, {"alpha"}}}},
    {"Functions", "", true, {
      {"Atan", ops::atan, {1}},
      {"Ceil", ops::ceil, {1}},
      {"Cos", ops::cos, {1}},
      {"Erf", ops::erf, {1}},
      {"Exp", ops::exp, {1}},
      {"Floor", ops::floor, {1}},
      {"IsInf", is_inf, {1}, {"detect_negative", "detect_positive"}},
      {"IsNaN", is_nan, {1}},
      {"Log", ops::log, {1}},
      {"Reciprocal", reciprocal, {1}},
      {"Round", ops::round, {1}},
      {"Sin", ops::sin, {1}},
      {"Sqrt", ops::sqrt, {1}}}},
    {"Normalisation", "Inference only; batch statistics for each channel", false, {
      {"BatchNormalization", batch_normalization, {5},
       {"epsilon", "momentum", "spatial", "training_mode"}, check_batch_normalization},
      {"GroupNormalization", group_normalization, {3}, {"epsilon", "num_groups", "stash_type"}},
      {"InstanceNormalization", instance_normalization, {3}, {"epsilon"}},
      {"LayerNormalization", layer_normalization, {3}, {"axis", "epsilon", "stash_type"}},
      {"LogSoftmax", log_softmax, {1}, {"axis", "through_last_axis"}},
      {"LpNormalization", lp_normalization, {1}, {"axis", "p"}},
      {"LRN", lrn, {1}, {"alpha", "beta", "bias", "size"}},
      {"RMSNormalization", rms_normalization, {2}, {"axis", "epsilon", "stash_type"}},
      {"Softmax", softmax, {1}, {"axis", "through_last_axis"}}}},
    {"Resizing", "GridSample in two dimensions; Resize of any type", false, {
      {"GridSample", grid_sample, {2}, {"align_corners", "mode", "padding_mode"}},
      {"Resize", resize, {4, 1},
       {"antialias", "axes", "coordinate_transformation_mode", "cubic_coeff_a", "exclude_outside",
        "extrapolation_value", "keep_aspect_ratio_policy", "mode", "nearest_mode"}},
      {"RoiAlign", roi_align, {3},
       {"coordinate_transformation_mode", "mode", "output_height", "output_width", "sampling_ratio",
        "spatial_scale"}},
      {"Upsample", rewritten, {2}, {"mode"}}}},
    {"Arithmetic", "Any type. Integers wrap, and dividing one by zero gives 0", true, {
      {"Abs", ops::abs, {1}},
      {"Add", add, {2}},
      {"Clip", clip, {3, 1}},
      {"Div", ops::div, {2}},
      {"Max", max, {any_number}},
      {"Mean", rewritten, {any_number}},
      {"Min", min, {any_number}},
      {"Mod", mod, {2}, {"fmod"}},
      {"Mul", mul, {2}},
      {"Neg", neg, {1}},
      {"Pow", ops::pow, {2}},
      {"Sign", sign, {1}},
      {"Sub", sub, {2}},
      {"Sum", rewritten, {any_number}}}},
    {"Comparison", "Any type", true, {
      {"And", logical_and, {2}},
      {"Equal", equal, {2}},
      {"Greater", greater, {2}},
      {"GreaterOrEqual", greater_or_equal, {2}},
      {"Less", less, {2}},
      {"LessOrEqual", less_or_equal, {2}},
      {"Not", logical_not, {1}},
      {"Or", logical_or, {2}},
      {"Where", where, {3}},
      {"Xor", not_equal, {2}}}},
    {"Reduction", "Any type", false, {
      {"ArgMax", arg_max, {1}, {"axis", "keepdims", "select_last_index"}},
      {"ArgMin", arg_min, {1}, {"axis", "keepdims", "select_last_index"}},
      {"CumSum", cum_sum, {2, 1}, {"exclusive", "reverse"}},
      {"ReduceL1", reduce_l1, {2, 1}, reducing},
      {"ReduceL2", reduce_l2, {2, 1}, reducing},
      {"ReduceLogSum", reduce_log_sum, {2, 1}, reducing},
      {"ReduceLogSumExp", reduce_log_sum_exp, {2, 1}, reducing},
      {"ReduceMax", reduce_max, {2, 1}, reducing},
      {"ReduceMean", reduce_mean, {2, 1}, reducing},
      {"ReduceMin", reduce_min, {2, 1}, reducing},
      {"ReduceProd", reduce_prod, {2, 1}, reducing},
      {"ReduceSum", reduce_sum, {2, 1}, reducing},
      {"ReduceSumSquare", reduce_sum_square, {2, 1}, reducing},
      {"TopK", top_k, {2, 1}, {"axis", "largest", "sorted"}}}},
    {"Movement", "Any type; no scatter takes a mean", false, {
      {"Concat", concat, {any_number}, {"axis"}},
      {"DepthToSpace", depth_to_space, {1}, {"blocksize", "mode"}},
      {"Expand", expand, {2, 1}},
      {"Gather", gather, {2}, {"axis"}},
      {"GatherElements", gather_elements, {2}, {"axis"}},
      {"GatherND", gather_nd, {2}, {"batch_dims"}},
      {"Pad", pad, {4, 1}, {"mode"}},
      {"Scatter", scatter_elements, {3}, {"axis"}},
      {"ScatterElements", scatter_elements, {3}, {"axis", "reduction"}},
      {"ScatterND", scatter_nd, {3}, {"reduction"}},
      {"Slice", slice, {5, 1}},
      {"SpaceToDepth", space_to_depth, {1}, {"blocksize", "mode"}},
      {"Split", split, {2, 1}, {"axis", "num_outputs"}},
      {"Tile", tile, {2, 1}},
      {"Transpose", transpose, {1}, {"perm"}}}},
    {"Selection", "Any type, but NMS on floats. Each ends a [stage](#stages)", false, {
      {"Compress", compress, {2, 1}, {"axis"}},
      {"NonMaxSuppression", non_max_suppression, {5, 0}, {"center_point_box"}},
      {"NonZero", non_zero, {1, 0}}}},
    {"Recurrent layers", "No coupled gates. The quantised form computes in floats", false, {
      {"GRU", rewritten, {6},
       {"activation_alpha", "activation_beta", "activations", "clip", "direction", "hidden_size",
        "layout", "linear_before_reset"}},
      {"LSTM", rewritten, {8},
       {"activation_alpha", "activation_beta", "activations", "clip", "direction", "hidden_size",
        "input_forget", "layout"}},
      {"RNN", rewritten, {6},
       {"activation_alpha", "activation_beta", "activations", "clip", "direction", "hidden_size",
        "layout"}},
      {"com.microsoft.DynamicQuantizeLSTM", rewritten, {12},
       {"activation_alpha", "activation_beta", "activations", "clip", "direction", "hidden_size",
        "input_forget"}}}},
    {"Shapes", "Any type; Dropout for inference only, without its mask", false, {
      {"Constant", rewritten, {0},
       {"value", "value_float", "value_floats", "value_int", "value_ints"}},
      {"ConstantOfShape", constant_of_shape, {1, 0}, {"value"}},
      {"Dropout", rewritten, {3}, {"ratio", "seed"}},
      {"Flatten", flatten, {1}, {"axis"}},
      {"Identity", identity, {1}},
      {"Range", range, {3, 0}, {"stash_type"}},
      {"Reshape", reshape, {2, 1}, {"allowzero"}},
      {"Shape", shape, {1}, {"end", "start"}},
      {"Size", size, {1}},
      {"Squeeze", squeeze, {2, 1}},
      {"Unsqueeze", unsqueeze, {2, 1}}}},
    {"Conversion", "Any type", true, {
      {"Cast", cast, {1}, {"round_mode", "saturate", "to"}},
      {"CastLike", cast_like, {2}, {"round_mode", "saturate"}}}},
    {"Quantisation", "Integers of 8 or 16 bits, or float8, for a tensor or along an axis; no blocks", false, {
      {"ConvInteger", rewritten, {4},
       {"auto_pad", "dilations", "group", "kernel_shape", "pads", "strides"}, check_window},
      {"DequantizeLinear", dequantize_linear, {3}, {"axis"}},
      {"DynamicQuantizeLinear", rewritten, {1}},
      {"MatMulInteger", rewritten, {4}},
      {"QLinearConv", rewritten, {9},
       {"auto_pad", "dilations", "group", "kernel_shape", "pads", "strides"}},
      {"QLinearMatMul", rewritten, {8}},
      {"QuantizeLinear", quantize_linear, {3}, {"axis", "output_dtype", "precision", "saturate"}}}},
    {"ONNX Runtime's quantisation", "As above, but weights of 2, 4 or 8 bits in blocks become floats", false, {
      {"com.microsoft.DequantizeLinear", rewritten, {3}, {"axis"}},
      {"com.microsoft.DynamicQuantizeMatMul", rewritten, {5}},
      {"com.microsoft.MatMulBnb4", rewritten, {3},
       {"block_size", "K", "N", "quant_type", "training_mode", "transB"}},
      {"com.microsoft.MatMulIntegerToFloat", rewritten, {7}},
      {"com.microsoft.MatMulNBits", rewritten, {6},
       {"accuracy_level", "bits", "block_size", "K", "N"}},
      {"com.microsoft.NhwcMaxPool", rewritten, {1},
       {"auto_pad", "ceil_mode", "dilations", "kernel_shape", "pads", "strides"}, check_window},
      {"com.microsoft.QGemm", rewritten, {9}, {"alpha", "transA", "transB"}},
      {"com.microsoft.QLinearAdd", rewritten, {8}},
      {"com.microsoft.QLinearAveragePool", rewritten, {5},
       {"auto_pad", "ceil_mode", "channels_last", "count_include_pad", "kernel_shape", "pads",
        "strides"}},
      {"com.microsoft.QLinearConcat", rewritten, {any_number}, {"axis"}},
      {"com.microsoft.QLinearConv", rewritten, {9},
       {"auto_pad", "channels_last", "dilations", "group", "kernel_shape", "pads", "strides"}},
      {"com.microsoft.QLinearGlobalAveragePool", rewritten, {5}, {"channels_last"}},
      {"com.microsoft.QLinearLeakyRelu", rewritten, {5}, {"alpha"}},
      {"com.microsoft.QLinearMul", rewritten, {8}},
      {"com.microsoft.QLinearSigmoid", rewritten, {5}},
      {"com.microsoft.QLinearSoftmax", rewritten, {5}, {"axis", "opset"}},
      {"com.microsoft.QLinearWhere", rewritten, {9}},
      {"com.microsoft.QuantizeLinear", rewritten, {3}, {"axis"}}}},
    {"ONNX Runtime's optimiser", "Attention without a mask or a cache", false, {
      {"com.microsoft.Attention", rewritten, {3},
       {"do_rotary", "mask_filter_value", "num_heads", "qkv_hidden_sizes", "scale",
        "unidirectional"}},
      {"com.microsoft.BiasGelu", rewritten, {2}},
      {"com.microsoft.FastGelu", rewritten, {2}},
      {"com.microsoft.FusedConv", rewritten, {4},
       {"activation", "activation_params", "auto_pad", "dilations", "group", "kernel_shape", "pads",
        "strides"}, check_window},
      {"com.microsoft.FusedGemm", rewritten, {3},
       {"activation", "activation_alpha", "activation_beta", "activation_gamma", "alpha", "beta",
        "transA", "transB"}},
      {"com.microsoft.FusedMatMul", rewritten, {2},
       {"alpha", "transA", "transB", "transBatchA", "transBatchB"}},
      {"com.microsoft.Gelu", rewritten, {1}},
      {"com.microsoft.QuickGelu", rewritten, {1}, {"alpha"}},
      {"com.microsoft.SkipLayerNormalization", rewritten, {5}, {"epsilon"}},
      {"SimplifiedLayerNormalization", rewritten, {2}, {"axis", "epsilon", "stash_type"}}}},
    {"Early experiments", "As Custom Vision and Core ML's converter wrote them", false, {
      {"Affine", rewritten, {1}, {"alpha", "beta"}},
      {"Crop", rewritten, {1}, {"border", "scale"}},
      {"ImageScaler", rewritten, {1}, {"bias", "scale"}},
      {"Scale", rewritten, {1}, {"scale"}}}},
    {"Sequences", "Within the graph, at positions that are constants", false, {
      {"ConcatFromSequence", rewritten, {1}, {"axis", "new_axis"}},
      {"SequenceAt", rewritten, {2}},
      {"SequenceConstruct", rewritten, {any_number}},
      {"SequenceEmpty", rewritten, {0}, {"dtype"}},
      {"SequenceInsert", rewritten, {3}},
      {"SequenceLength", rewritten, {1}},
      {"SplitToSequence", rewritten, {2}, {"axis", "keepdims"}}}},
    {"Control", "A Loop carries tensors, not sequences", false, {
      {"If", rewritten, {3, 2}},
      {"Loop", rewritten, {any_number, 0}}}},
    {"", "", false, {
      {"Align", align, {2}},
      {"DequantizeFloat8", dequantize_float8, {3}},
      {"Gate", rewritten, {2, 1}},
      {"PictureRuns", picture_runs, {1}},
      {"QuantizeToFloat8", quantize_to_float8, {3}},
      {"Recurrence", recurrence, {7}},
      {"RoundEachPicture", round_each_picture, {2, 1}},
      {"RoundToHalf", round_to_half, {1}},
      {"SinglePicture", single_picture, {1}},
      {"SwapLastAxes", swap_last_axes, {1}}}},
    {"", "", true, {
      {"Convert", convert_reals, {1}},
      {"Lookup", look_up, {2}},
      {"FakeQuantize", fake_quantize, {1}}}},
  };
  // clang-format on
}

struct Entry {
  const Family* family;
  const Operator* op;
};

const Entry& entry_of(const Node& node) {
  static const auto& entries = *[] {
    auto* by_name = new std::unordered_map<std::string_view, Entry>;
    for (const Family& family : families()) {
      for (const Operator& op : family.operators) (*by_name)[op.name] = {&family, &op};
    }
    return by_name;
  }();
  const auto found = entries.find(node.op);
  if (found != entries.end()) return found->second;
  if (node.op.starts_with("com.microsoft.nchwc.")) {
    fail(ErrorCode::unsupported_model,
         "a layout for one processor is not supported: use the original model, or save it at "
         "ORT_ENABLE_EXTENDED");
  }
  refuse("the operator");
}

}  // namespace

// The tables are never destroyed, since the host's static destructors may still run models.
std::span<const Family> families() {
  static const auto& table = *new std::vector<Family>(make_families());
  return table;
}

void check(const Graph& graph, const Node& node) {
  const auto& [family, op] = entry_of(node);
  if (family->name.empty()) refuse("the operator");
  if (node.inputs.size() > op->inputs.most) refuse("input {}", op->inputs.most);
  for (const auto& [name, value] : node.attributes) {
    if (std::ranges::count(op->attributes, name) == 0) refuse("the attribute '{}'", name);
  }
  require(op->inputs.most == 0 || node.input(0) != no_value, "input 0 is missing");
  if (op->check != nullptr) op->check(graph, node);
}

Binding bind_node(const Graph& graph, const Node& node) {
  Binding binding = entry_of(node).op->bind({graph, node});
  if (binding.outputs.size() < node.outputs.size()) refuse("output {}", binding.outputs.size());
  binding.outputs.resize(node.outputs.size());
  if (node.dynamic_run > 0) ops::round_input_first({graph, node}, binding);
  for (const TensorType& output : binding.outputs) check_size(output, graph.limits);
  return binding;
}

std::span<const ValueId> constant_inputs(const Node& node) {
  return std::span(node.inputs)
      .subspan(std::min(entry_of(node).op->inputs.first_constant, node.inputs.size()));
}

std::span<const ValueId> read_inputs(const Node& node) {
  if (node.op == "Shape" || node.op == "Size" || node.op == "PictureRuns") return {};
  return std::span(node.inputs)
      .first(node.op == "CastLike" || node.op == "Align" ? 1 : node.inputs.size());
}

bool has_shape_from_data(const Node& node) {
  return node.op == "NonZero" || node.op == "NonMaxSuppression" || node.op == "Compress" ||
         node.op == "Loop";
}

bool is_elementwise(const Node& node) { return entry_of(node).family->elementwise; }

}  // namespace infer
