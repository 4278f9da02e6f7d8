#include "onnx/census.h"

#include <algorithm>
#include <array>

#include "onnx/wire.h"

namespace infer {
namespace {

using enum Message;

struct Field {
  Message parent;
  int number;
  Message child;
};

// clang-format off
constexpr auto nested_fields = std::to_array<Field>({
    {model, 7, graph}, {model, 20, unread}, {model, 25, function}, {model, 26, unread},
    {graph, 1, node}, {graph, 5, tensor}, {graph, 11, declaration}, {graph, 12, declaration},
    {graph, 13, declaration}, {graph, 14, unread}, {graph, 15, unread},
    {function, 7, node}, {function, 11, attribute}, {function, 12, declaration},
    {node, 5, attribute}, {node, 10, unread},
    {attribute, 5, tensor}, {attribute, 6, graph}, {attribute, 10, unread}, {attribute, 11, unread},
    {attribute, 14, unread}, {attribute, 15, unread}, {attribute, 22, unread},
    {attribute, 23, unread},
    {declaration, 2, type},
    {type, 1, tensor_type}, {type, 4, unread}, {type, 5, unread}, {type, 8, unread},
    {type, 9, unread},
    {tensor_type, 2, shape},
});
// clang-format on

}  // namespace

void take_census(std::string_view bytes, Message message, Budget& budget, std::size_t depth) {
  for_each_field(bytes, [&](int number, std::string_view contents) {
    budget.count_parts(1);
    const auto* field = std::ranges::find_if(
        nested_fields, [&](const Field& f) { return f.parent == message && f.number == number; });
    if (field == nested_fields.end()) return;
    if (field->child == unread) return budget.count_parts(contents.size() / 2);
    if (field->child == node) budget.count_node();
    const bool is_branch = message == attribute && field->child == graph;
    if (is_branch) budget.check_nesting(depth + 1);
    take_census(contents, field->child, budget, depth + (is_branch ? 1 : 0));
  });
}

}  // namespace infer
