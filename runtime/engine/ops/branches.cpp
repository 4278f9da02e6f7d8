// The two branches of an If are inlined into the graph. A branch reads outer values through Gate
// nodes, which pass a value on only if the condition selects that branch. An If node for each
// output then chooses between the two results. So the branch that is not taken never gets types,
// and errors in it are never reported.
#include "engine/ops/families.h"
#include "engine/ops/loop.h"

namespace infer {

bool is_true(const Tensor& condition) {
  require(condition.type() == DataType::boolean && condition.bytes().size() == 1,
          "the condition must be one bool");
  return condition.values<bool>()[0];
}

int64_t loop_count(const Tensor& tensor) {
  require(tensor.type() == DataType::int64 && element_count(tensor.shape()) == 1,
          "the number of iterations must be one int64");
  return tensor.values<int64_t>()[0];
}

namespace ops {

std::optional<ValueId> chosen_input(const Call& call) {
  const Node& node = call.node;
  const std::size_t condition = node.op == "If" ? 2 : 1;
  if (node.op != "If" && node.op != "Gate") return std::nullopt;
  if (call.graph.constant(node.inputs[condition]) == nullptr) return no_value;
  const bool truth = is_true(call.constant(condition));
  if (node.op == "If") return node.inputs[truth ? 0 : 1];
  return truth == node.flag("opens_on") ? node.inputs[0] : no_value;
}

}  // namespace ops
}  // namespace infer
