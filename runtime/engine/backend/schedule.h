// An optimised graph as a back end sees it: tasks in order, and the memory that each touches.
#pragma once

#include <optional>
#include <vector>

#include "engine/graph/graph.h"
#include "engine/ops/operator.h"
#include "engine/plan/arena.h"
#include "infer/inspect.h"

namespace infer {

struct Operand {
  enum class Space {
    absent,  ///< An optional input that was left out.
    constant,
    input,   ///< The caller's input number `index`.
    output,  ///< The caller's output number `index`.
    arena,   ///< Schedule::blocks[index].
  };

  Space space = Space::absent;
  std::size_t index = 0;
  int64_t offset = 0;  ///< In bytes. Not 0 for a value that lives inside a concatenation.
  TensorType type{};
  std::optional<Tensor> constant{};
};

/// One node, ready for a back end to lower. Its operands are in the order of the node's own.
struct Task {
  Plan::Step summary;  ///< The back end adds the kernel.
  Work work;           ///< Never a View: a view shares its input's memory and needs no task.
  Evaluation evaluate;
  std::vector<Operand> inputs{};
  std::vector<Operand> outputs{};
  std::optional<std::size_t> node{};  ///< Its place in the graph. A copy to an output has none.

  [[nodiscard]] bool has(std::size_t input) const {
    return input < inputs.size() && inputs[input].space != Operand::Space::absent;
  }
  /// Null unless that input is present and constant.
  [[nodiscard]] const Tensor* constant(std::size_t input) const {
    return has(input) && inputs[input].constant ? &*inputs[input].constant : nullptr;
  }
};

struct Schedule {
  std::vector<Task> tasks;

  /// Lifetimes are task indices. A back end adds its own scratch blocks.
  std::vector<Block> blocks;

  std::vector<TensorType> inputs;
  std::vector<TensorType> outputs;
  bool is_for_pictures = false;  ///< See Precision::automatic.
};

/// The graph's inputs must be bound, and no node may have a refusal.
Schedule make_schedule(const Graph& graph);

/// Describes the schedule as a Plan, given the layout of its blocks. The back end adds the kernels.
Plan summarize(const Schedule& schedule, const ArenaLayout& layout);

}  // namespace infer
