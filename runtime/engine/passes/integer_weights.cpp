// keep_integer_weights, fuse_dynamic_rounding, and the passes that dequantise weights.
#include "base/slab.h"
#include "engine/ops/axes.h"
#include "engine/ops/families.h"
#include "engine/ops/registry.h"
#include "engine/passes/passes.h"
#include "engine/passes/patterns.h"
#include "engine/passes/quantizations.h"

namespace infer {
namespace {

/// Whether any tensor that depends on an input is dequantised.
bool has_quantized_activations(const Graph& graph) {
  std::vector<bool> varies(graph.values.size());
  for (const ValueId input : graph.inputs) varies[input] = true;
  for (const Node& node : graph.nodes) {
    const auto is_varying = [&](ValueId input) { return input != no_value && varies[input]; };
    if (std::ranges::none_of(node.inputs, is_varying)) continue;
    if (node.op == "DequantizeLinear") return true;
    for (const ValueId output : node.outputs) varies[output] = true;
  }
  return false;
}

void dequantize(Value& weights, Slab& slab) {
  const TensorType type = weights.type.value();
  const AxisScales& scales = type.scales.value();
  const int64_t run = count_between(type.shape, scales.axis + 1, std::ssize(type.shape));
  const auto [bytes, owner] = slab.allocate(type.count() * sizeof(float));
  const std::int8_t* levels = weights.constant.value().values<std::int8_t>().data();
  auto* floats = reinterpret_cast<float*>(bytes.data());
  for (int64_t start = 0; start < type.count(); start += run) {
    std::transform(levels + start, levels + start + run, floats + start,
                   [&, position = start / run % std::ssize(scales.values)](std::int8_t level) {
                     return scales.real(level, position);
                   });
  }
  weights.constant.emplace(DataType::float32, type.shape, bytes, owner);
  weights.type = type_of(*weights.constant);
}

bool has_integer_kernel(const Graph& graph, const Node& node) {
  constexpr int64_t deepest_sum = 1 << 16;  // So many products of 255 * 128 fit an int32.
  const ValueId bias = node.input(bias_input);
  if (bias != no_value && graph.constant(bias) == nullptr) return false;
  const std::optional<Convolution> work =
      as_convolution(bind_node(graph, node).work, bias != no_value ? graph.type(bias).count() : 0);
  const TensorType& weights = graph.type(node.inputs[weights_input]);
  return work && (node.op == "Conv" || weights.shape.size() == 2) &&
         work->group_inputs * work->y.kernel * work->x.kernel <= deepest_sum;
}

}  // namespace

void keep_integer_weights(Graph& graph) {
  const bool is_dynamic = std::ranges::count(graph.nodes, "RoundEachPicture", &Node::op) > 0;
  if (!is_dynamic && !has_quantized_activations(graph)) return;
  const Links links(graph);
  for (const Node& node : graph.nodes) {
    if (!node.refusal.empty() || (node.op != "Conv" && node.op != "Gemm" && node.op != "MatMul")) {
      continue;
    }
    Node* source = links.sole_source(node.input(weights_input));
    if (source == nullptr || source->op != "DequantizeLinear") continue;
    // refusal_from() is here only to name the node in an error about the flag's type.
    refusal_from(node.title(), [&] {
      source->attributes["outputs_axis"] =
          int64_t{node.op == "Conv" || node.flag("transB") ? 0 : 1};
      source->attributes["any_zero_point"] = int64_t{is_dynamic ? 1 : 0};
    });
  }
}

void dequantize_weights(Graph& graph) {
  Slab slab;
  for (Value& value : graph.values) {
    if (value.constant && value.type && value.type->scales) dequantize(value, slab);
  }
}

void fuse_dynamic_rounding(Graph& graph) {
  const Links links(graph);
  for (Node& node : graph.nodes) {
    const Node* rounding = source_of(links, node.input(0), "RoundEachPicture");
    if (rounding == nullptr || !has_integer_weights(graph, node) ||
        !has_integer_kernel(graph, node))
      continue;
    const Convolution work = as_convolution(bind_node(graph, node).work, 0).value();
    const int64_t run = ops::contiguous_picture({graph, *rounding}).value_or(0);
    if (run == 0 || run % work.group_inputs != 0 || !is_pointwise(work)) continue;
    node.inputs[0] = rounding->inputs[0];
    node.dynamic_run = run;
  }
  prune(graph);
}

void dequantize_unusable_weights(Graph& graph) {
  const std::vector<std::optional<Quantization>> quantizations = known_quantizations(graph);
  Slab slab;
  for (const Node& node : graph.nodes) {
    if (has_integer_weights(graph, node) &&
        !(quantizations[node.inputs[0]] && has_integer_kernel(graph, node) &&
          graph.type(node.inputs[weights_input]).scales->zeros.empty())) {
      dequantize(graph.values[node.inputs[weights_input]], slab);
    }
  }
}

}  // namespace infer
