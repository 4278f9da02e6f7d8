#include <algorithm>

#include "base/sizes.h"
#include "base/slab.h"
#include "engine/ops/families.h"
#include "engine/ops/registry.h"
#include "engine/passes/passes.h"

namespace infer {
namespace {

class Folder {
 public:
  explicit Folder(Graph& graph) : graph_(graph), links_(graph), charges_(graph.values.size()) {}

  void run() {
    for (Node& node : graph_.nodes) {
      if (node.refusal.empty()) node.refusal = refusal_from(node.title(), [&] { visit(node); });
    }
    prune(graph_);
    if (has_chosen_) remove_identities(graph_);
  }

 private:
  void visit(Node& node) {
    if (const auto chosen = ops::chosen_input({graph_, node})) {
      if (*chosen == no_value) return;
      node = {"Identity", node.name, {*chosen}, node.outputs};
      has_chosen_ = true;
    }
    const auto typed = [&](ValueId value) {
      return value == no_value || graph_.values[value].type;
    };
    const auto known = [&](ValueId value) {
      return value == no_value || graph_.constant(value) != nullptr;
    };
    if (node.body || !std::ranges::all_of(node.inputs, typed) ||
        !std::ranges::all_of(constant_inputs(node), known)) {
      return;
    }
    const Binding binding = bind_node(graph_, node);
    for (std::size_t i = 0; i < node.outputs.size(); ++i) {
      graph_.values[node.outputs[i]].type = binding.outputs[i];
    }
    if (!std::ranges::all_of(read_inputs(node), known)) return;

    if (std::holds_alternative<View>(binding.work)) {
      graph_.values[node.outputs[0]].constant =
          reshaped(*graph_.constant(node.inputs[0]), binding.outputs[0].shape);
      charges_[node.outputs[0]].viewed = owner_of(node.inputs[0]);
      ++charges_[owner_of(node.inputs[0])].views;
    } else {
      charge_for(node);
      evaluate(node, binding);
    }
    node.outputs.clear();
    for (const ValueId input : node.inputs) release(input);
  }

  void evaluate(const Node& node, const Binding& binding) {
    std::vector<const void*> inputs;
    for (const ValueId input : node.inputs) {
      const Tensor* constant = graph_.constant(input);
      inputs.push_back(constant != nullptr ? constant->bytes().data() : nullptr);
    }
    std::vector<void*> outputs;
    for (const ValueId output : node.outputs) {
      const TensorType& type = graph_.type(output);
      const auto [bytes, owner] = slab_.allocate(type.bytes());
      graph_.values[output].constant.emplace(type.element, type.shape, bytes, owner);
      outputs.push_back(bytes.data());
    }
    binding.evaluate({inputs, outputs});
  }

  /// Counts the node's outputs against the folding limit. A weight that is only converted or
  /// reordered is not counted, since the limit on the file's size already bounds it.
  void charge_for(const Node& node) {
    const ValueId first = node.inputs[0];
    if (graph_.constant(first) != nullptr && links_.reads[first] == 1 && owner_of(first) == first &&
        charges_[first].bytes == 0 && charges_[first].views == 0 && node.outputs.size() == 1 &&
        graph_.type(node.outputs[0]).count() <= graph_.type(first).count()) {
      return;
    }
    for (const ValueId output : node.outputs) {
      charges_[output].bytes = graph_.type(output).bytes();
      charged_ += charges_[output].bytes;
    }
    if (charged_ > graph_.limits.folding_bytes) {
      fail_past_limit("computing the constants up to here", charged_, graph_.limits.folding_bytes,
                      "folding");
    }
  }

  /// Frees a constant at its last read, so that a model's weights are never all in memory twice.
  void release(ValueId value) {
    if (value == no_value || --links_.reads[value] > 0) return;
    graph_.values[value].constant.reset();
    const ValueId owner = owner_of(value);
    if (owner != value) --charges_[owner].views;
    if (links_.reads[owner] == 0 && charges_[owner].views == 0) charged_ -= charges_[owner].bytes;
  }

  [[nodiscard]] ValueId owner_of(ValueId value) const {
    return charges_[value].viewed != no_value ? charges_[value].viewed : value;
  }

  /// The bytes that a constant counts towards the limit, while it or a view of it is alive.
  struct Charge {
    std::size_t bytes = 0;
    int64_t views = 0;
    ValueId viewed = no_value;
  };

  Graph& graph_;
  Links links_;
  Slab slab_;
  std::vector<Charge> charges_;
  std::size_t charged_ = 0;
  bool has_chosen_ = false;
};

}  // namespace

void fold_nodes(Graph& graph) { Folder(graph).run(); }

void fold_constants(Graph& graph) {
  fold_nodes(graph);
  while (unroll_loops(graph)) fold_nodes(graph);
}

}  // namespace infer
