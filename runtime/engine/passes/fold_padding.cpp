#include <algorithm>
#include <optional>

#include "engine/ops/families.h"
#include "engine/ops/registry.h"
#include "engine/passes/passes.h"
#include "engine/passes/patterns.h"

namespace infer {
namespace {

/// The amounts of a Pad that only adds zeros around a channels-last map, in the form of a window's
/// "pads" attribute.
std::optional<Shape> zero_border(const Call& pad) {
  if (pad.node.op != "Pad" || pad.type().count() == 0 ||
      pad.node.attribute<std::string>("mode", "constant") != "constant" ||
      (pad.has(2) && pad.scalar(2) != 0)) {
    return std::nullopt;
  }
  const Shape amounts = ops::pad_amounts(pad);
  Shape border;
  for (int64_t i = 0; i < std::ssize(amounts); ++i) {
    const bool spatial = i % pad.rank() != 0 && i % pad.rank() != pad.rank() - 1;
    if (spatial ? amounts[i] < 0 : amounts[i] != 0) return std::nullopt;
    if (spatial) border.push_back(amounts[i]);
  }
  return border;
}

/// A window's own padding, in the same form, with auto_pad resolved.
template <typename Sliding>
Shape own_border(const Sliding& work, std::size_t size) {
  if (size == 2) return {work.x.pad_before, work.x.pad_after};
  return {work.y.pad_before, work.x.pad_before, work.y.pad_after, work.x.pad_after};
}

bool is_never_negative(const Graph& graph, const Node* producer) {
  const auto activation = producer != nullptr ? as_activation(graph, *producer) : std::nullopt;
  return activation && activation->kind == Activation::Kind::clip && activation->alpha >= 0 &&
         activation->beta >= 0;
}

/// A pool ignores its own padding unless told to count it, so zeros are not always the same thing.
bool pool_can_take(const Node& node, const Pooling& pool, const Shape& border,
                   bool never_negative) {
  const bool has_own = std::ranges::any_of(own_border(pool, border.size()), std::identity{});
  if (has_own || node.flag("ceil_mode")) return false;
  if (node.op == "AveragePool") return true;
  // Zeros cannot win a maximum over values that are never negative, if each window holds a value.
  const int64_t narrowest =
      border.size() == 2 ? pool.x.kernel : std::min(pool.x.kernel, pool.y.kernel);
  return node.op == "MaxPool" && never_negative && pool.x.dilation == 1 && pool.y.dilation == 1 &&
         std::ranges::max(border) < narrowest;
}

}  // namespace

void fold_padding(Graph& graph) {
  const Links links(graph);
  for (Node& node : graph.nodes) {
    if (node.layout != Layout::channels_last) continue;
    const Node* pad = links.producer[node.inputs[0]];
    std::optional<Shape> border = pad != nullptr ? zero_border({graph, *pad}) : std::nullopt;
    if (!border) continue;

    const Work work = bind_node(graph, node).work;
    const auto* pool = std::get_if<Pooling>(&work);
    if (const auto* convolution = std::get_if<Convolution>(&work)) {
      std::ranges::transform(*border, own_border(*convolution, border->size()), border->begin(),
                             std::plus{});
    } else if (pool == nullptr ||
               !pool_can_take(node, *pool, *border,
                              is_never_negative(graph, links.producer[pad->inputs[0]]))) {
      continue;
    }
    if (node.op == "AveragePool") node.attributes["count_include_pad"] = int64_t{1};
    node.attributes["pads"] = *border;
    node.attributes.erase("auto_pad");
    node.inputs[0] = pad->inputs[0];
  }
  prune(graph);
}

}  // namespace infer
