// An If's two branches lie in the graph like any other nodes. Each reads the outside through Gate
// nodes, which open only for the right condition, and an If node for each output chooses between
// the results. So the branch that is not taken never gets types, and its faults do not count.
#include "engine/ops/families.h"

namespace infer::ops {
namespace {

bool holds(const Call& call, std::size_t condition) {
  require(call.type(condition).element == DataType::boolean && call.type(condition).count() == 1,
          "the condition must be one bool");
  if (call.graph.constant(call.node.inputs[condition]) == nullptr) {
    refuse("a condition that depends on the elements of an input");
  }
  return call.constant(condition).values<bool>()[0];
}

}  // namespace

std::optional<ValueId> chosen_input(const Call& call) {
  const Node& node = call.node;
  const std::size_t condition = node.op == "If" ? 2 : 1;
  if (node.op != "If" && node.op != "Gate") return std::nullopt;
  if (!call.graph.values[node.inputs[condition]].type) return no_value;
  const bool truth = holds(call, condition);
  if (node.op == "If") return node.inputs[truth ? 0 : 1];
  return truth == node.flag("opens_on") ? node.inputs[0] : no_value;
}

}  // namespace infer::ops
