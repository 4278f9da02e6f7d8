#include "engine/onnx/sequences.h"

#include <map>

#include "engine/onnx/expansion.h"

namespace infer {
namespace {

/// Either a list of tensors, `items`, or the pieces of the tensor `whole`. The number of pieces may
/// depend on that tensor's shape.
struct Sequence {
  std::vector<ValueId> items{};

  ValueId whole = no_value;
  int64_t axis = 0;
  ValueId starts = no_value;
  ValueId ends = no_value;
  bool drops_axis = false;
};

using Sequences = std::map<ValueId, Sequence>;

class SequenceOperator : Expansion {
 public:
  SequenceOperator(Graph& graph, Node& node, Sequences& known)
      : Expansion(graph, node), known_(known) {}

  void run() {
    const std::string op = node_.op;
    if (op == "SequenceEmpty" || op == "SequenceConstruct") give({node_.inputs});
    if (op == "SplitToSequence") split();
    if (op == "SequenceInsert") insert();
    if (op == "SequenceAt") pick();
    if (op == "SequenceLength") length();
    if (op == "ConcatFromSequence") concat();
    if (op == "Identity" && known_.contains(node_.input(0))) give(given());
    // The refusal matters only if something still reads the node. Otherwise the node is pruned.
    if (known_.contains(node_.outputs[0])) refuse("this use of a sequence");
  }

 private:
  void give(Sequence sequence) { known_[node_.outputs[0]] = std::move(sequence); }

  [[nodiscard]] const Sequence& given() const {
    if (!known_.contains(needed(0))) refuse("a sequence from outside the graph");
    return known_.at(needed(0));
  }

  [[nodiscard]] std::vector<ValueId> list() const {
    if (given().whole != no_value) refuse("this use of a split tensor");
    return given().items;
  }

  /// Reads input `input` as an index into a list of `length`. The largest index allowed is `last`.
  [[nodiscard]] int64_t position(std::size_t input, int64_t length, int64_t last) const {
    if (graph_.constant(needed(input)) == nullptr) refuse("a position that is computed");
    const int64_t place = Call{graph_, node_}.integer(input);
    require(place >= -length && place <= last, "there is no position {} among {}", place, length);
    return place < 0 ? place + length : place;
  }

  ValueId as_vector(ValueId value) {
    return add("Reshape", {cast(value, DataType::int64), integers({-1})});
  }

  /// The sizes repeat until they cover the axis. That handles both one size and a full list.
  void split() {
    const auto axis = node_.attribute<int64_t>("axis", 0);
    const bool has_sizes = node_.input(1) != no_value;
    const ValueId length = add("Gather", {add("Shape", {needed(0)}), integers({axis})});
    const ValueId pattern = has_sizes ? as_vector(needed(1)) : integers({1});
    const ValueId covered = add("ReduceSum", {pattern});
    const ValueId repeats =
        add("Div", {add("Add", {length, add("Sub", {covered, integers({1})})}), covered});
    const ValueId sizes = add("Tile", {pattern, repeats});
    const ValueId ends =
        add("CumSum", {sizes, graph_.add_constant("", make_tensor<int64_t>({0}, {}))});
    give({{},
          needed(0),
          axis,
          add("Sub", {ends, sizes}),
          ends,
          !has_sizes && node_.attribute<int64_t>("keepdims", 1) == 0});
  }

  void insert() {
    constexpr std::size_t longest = 1024;  // Every insertion copies the list.
    std::vector<ValueId> items = list();
    if (items.size() >= longest) refuse("a sequence of over {} tensors", longest);
    const int64_t count = std::ssize(items);
    items.insert(items.begin() + (node_.input(2) != no_value ? position(2, count, count) : count),
                 needed(1));
    give({std::move(items)});
  }

  void pick() {
    const auto& [items, whole, axis, starts, ends, drops_axis] = given();
    if (whole == no_value)
      return finish(items[position(1, std::ssize(items), std::ssize(items) - 1)]);
    const ValueId place = as_vector(needed(1));
    const ValueId piece = add("Slice", {whole, add("Gather", {starts, place}),
                                        add("Gather", {ends, place}), integers({axis})});
    finish(drops_axis ? add("Squeeze", {piece, integers({axis})}) : piece);
  }

  void length() {
    const Sequence& sequence = given();
    finish(sequence.whole != no_value
               ? add("Size", {sequence.ends})
               : graph_.add_constant("", make_tensor<int64_t>({std::ssize(sequence.items)}, {})));
  }

  void concat() {
    const auto axis = node_.attribute<int64_t>("axis", 0);
    std::vector<ValueId> items = list();
    require(!items.empty(), "the sequence is empty");
    if (node_.flag("new_axis")) {
      for (ValueId& item : items) item = add("Unsqueeze", {item, integers({axis})});
    }
    finish(add("Concat", std::move(items), {{"axis", axis}}));
  }

  Sequences& known_;
};

}  // namespace

void expand_sequences(Graph& graph) {
  const auto is_of_sequences = [](const Node& node) {
    return node.op.find("Sequence") != std::string::npos;
  };
  if (std::ranges::none_of(graph.nodes, is_of_sequences)) return;
  Sequences known;
  rewrite_nodes(graph, [&](Node& node) {
    require(node.op != "SequenceConstruct" || std::ranges::count(node.inputs, no_value) == 0,
            "an input is missing");
    SequenceOperator(graph, node, known).run();
  });
  prune(graph);
}

}  // namespace infer
