// One sweep gives each quantised value a twin that holds the same numbers as bytes. Both the floats
// and the bytes get a node that computes them. Each reader takes the form that suits it, and
// pruning drops the forms that nothing reads.
#include <map>
#include <numeric>
#include <utility>

#include "engine/ops/reals.h"
#include "engine/ops/registry.h"
#include "engine/passes/passes.h"
#include "engine/passes/quantizations.h"

namespace infer {
namespace {

constexpr int64_t byte_values = 256;

/// A value that is an element-wise function of the bytes in `source`, with its 256 results.
struct Table {
  ValueId source;
  Tensor results;
};

/// Whether every copy moves contiguous rows, which is cheaper in bytes than in floats.
bool copies_runs(const Rearrangement& work) {
  return !work.fill && std::ranges::all_of(work.copies, [](const Rearrangement::Copy& copy) {
    return copy.loop.row().strides[0] == 1 && copy.loop.row().strides[1] == 1;
  });
}

/// Whether each window holds at least one input byte, and few enough that their sum fits 32 bits.
bool pools_bytes(const Pooling& work) {
  return always_covers_input(work) && work.y.kernel * work.x.kernel <= int64_t{1} << 23;
}

class Narrowing {
 public:
  explicit Narrowing(Graph& graph) : graph_(graph), quantizations_(known_quantizations(graph)) {}

  void run() {
    const Links links(graph_);
    std::vector<Node> nodes = std::exchange(graph_.nodes, {});
    for (Node& node : nodes) {
      if (rounding_of(&node) && links.reads[node.inputs[0]] == 1) rounders_[node.inputs[0]] = &node;
    }
    for (const Node& node : nodes) {
      if (!node.outputs.empty()) rewrite(node);
    }
    prune(graph_);
  }

 private:
  [[nodiscard]] bool has_twin(ValueId value) const { return twins_.contains(value); }

  ValueId add_twin(ValueId value) {
    const ValueId twin =
        graph_.add_value(graph_.values[value].name,
                         TensorType{DataType::uint8, graph_.shape(value), quantizations_[value]});
    return twins_[value] = twin;
  }

  void convert(ValueId from, ValueId to) {
    graph_.nodes.push_back({"Convert", graph_.values[from].name, {from}, {to}});
  }

  /// The twin of a quantised value. Adds a conversion if there is no twin yet.
  ValueId bytes_of(ValueId value) {
    if (!has_twin(value)) convert(value, add_twin(value));
    return twins_.at(value);
  }

  /// Appends `node` so that it writes the twins of its outputs, and converts those back to floats.
  void emit_narrow(Node node) {
    const std::vector<ValueId> floats = node.outputs;
    for (ValueId& output : node.outputs) output = add_twin(output);
    graph_.nodes.push_back(std::move(node));
    for (const ValueId output : floats) convert(twins_.at(output), output);
  }

  /// Appends a node whose kernel can write floats or quantised bytes, and fuses the rounding that
  /// follows it, if any.
  void emit_rounding(Node node) {
    if (const auto rounder = rounders_.find(node.outputs[0]); rounder != rounders_.end()) {
      node.outputs = std::exchange(rounder->second->outputs, {});
    }
    if (quantizations_[node.outputs[0]]) return emit_narrow(std::move(node));
    graph_.nodes.push_back(std::move(node));
  }

  [[nodiscard]] std::optional<Table> table_of(ValueId value) const {
    if (const auto known = tables_.find(value); known != tables_.end()) return known->second;
    if (!has_twin(value)) return std::nullopt;
    const Quantization quantization = quantizations_[value].value();
    std::vector<float> reals(byte_values);
    std::iota(reals.begin(), reals.end(), static_cast<float>(-quantization.zero));
    for (float& real : reals) real *= quantization.scale;
    return Table{twins_.at(value), make_vector(reals)};
  }

  /// Evaluates an element-wise node on its inputs' tables, if those tables share one source.
  [[nodiscard]] std::optional<Table> tabulate(Node node) const {
    const TensorType& type = graph_.type(node.outputs[0]);
    if (!is_elementwise(node) || type.element != DataType::float32) return std::nullopt;
    Graph small;
    std::optional<Table> last;
    for (ValueId& input : node.inputs) {
      if (input == no_value) continue;
      if (const Tensor* constant = graph_.constant(input)) {
        if (element_count(constant->shape()) != 1) return std::nullopt;
        input = small.add_constant("", reshaped(*constant, {}));
        continue;
      }
      const std::optional<Table> table = table_of(input);
      if (!table || graph_.type(input) != type || (last && last->source != table->source)) {
        return std::nullopt;
      }
      last = table;
      input = small.add_constant("", table->results);
    }
    node.outputs = small.outputs = {small.add_value("")};
    small.nodes = {std::move(node)};
    fold_constants(small);
    const Tensor* results = small.constant(small.outputs[0]);
    if (!last || results == nullptr || results->shape() != Shape{byte_values}) return std::nullopt;
    return Table{last->source, *results};
  }

  void rewrite_elementwise(const Node& node) {
    const std::optional<Table> table = tabulate(node);
    const std::optional<Quantization> quantization = quantizations_[node.outputs[0]];
    if (table) tables_.emplace(node.outputs[0], *table);
    if (table && quantization) {
      std::vector<std::uint8_t> bytes;
      for (const float x : table->results.values<float>())
        bytes.push_back(ops::byte_of(x, *quantization));
      const ValueId constant = graph_.add_constant(node.name, make_vector(bytes));
      return emit_narrow({"Lookup", node.name, {table->source, constant}, node.outputs});
    }
    graph_.nodes.push_back(node);
    if (rounding_of(&node)) convert(node.inputs[0], add_twin(node.outputs[0]));
  }

  void rewrite(Node node) {
    const ValueId first = node.inputs[0];
    if (has_integer_weights(graph_, node)) {
      node.inputs[0] = bytes_of(first);
      if (has_twin(node.input(residual_input))) {
        node.inputs[residual_input] = twins_.at(node.inputs[residual_input]);
      }
      return emit_rounding(std::move(node));
    }
    if (!quantizations_[first]) return rewrite_elementwise(node);

    const Work work = bind_node(graph_, node).work;
    const auto* pool = std::get_if<Pooling>(&work);
    const auto* moves = std::get_if<Rearrangement>(&work);
    if (pool != nullptr && has_twin(first) && pools_bytes(*pool)) {
      node.inputs[0] = twins_.at(first);
      emit_rounding(std::move(node));
    } else if (moves != nullptr && quantizations_[node.outputs[0]] && copies_runs(*moves)) {
      for (ValueId& input : node.op == "Concat" ? node.inputs : std::span(node.inputs).first(1)) {
        input = bytes_of(input);
      }
      emit_narrow(std::move(node));
    } else if (std::holds_alternative<View>(work) && has_twin(first)) {
      graph_.nodes.push_back(node);
      const ValueId shape = graph_.add_constant("", make_vector(graph_.shape(node.outputs[0])));
      const ValueId bytes = twins_.at(first);
      graph_.nodes.push_back({"Reshape",
                              node.name,
                              {bytes, shape},
                              {add_twin(node.outputs[0])},
                              {{"allowzero", int64_t{1}}}});
    } else {
      rewrite_elementwise(node);
    }
  }

  Graph& graph_;
  std::vector<std::optional<Quantization>> quantizations_;
  std::map<ValueId, Node*> rounders_;  ///< For a value, the FakeQuantize that is its sole reader.
  std::map<ValueId, ValueId> twins_;
  std::map<ValueId, Table> tables_;
};

}  // namespace

void use_integers(Graph& graph) { Narrowing(graph).run(); }

}  // namespace infer
