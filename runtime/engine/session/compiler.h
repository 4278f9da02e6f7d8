#pragma once

#include <memory>
#include <span>
#include <vector>

#include "engine/backend/backend.h"
#include "engine/session/signature.h"

namespace infer {

/// A simplified graph, specialised for some inputs.
struct BoundGraph {
  Graph head;
  std::shared_ptr<const Graph> tail;  ///< Null unless a shape depends on the data.
};

/// Copies no weights, since tensors share their elements. Throws if a node cannot run.
BoundGraph bind_graph(const Graph& graph, const Signature& inputs);

/// A program, and the back end that must outlive it.
struct CompiledPlan {
  std::shared_ptr<Backend> backend;
  Signature inputs;
  std::vector<TensorType> outputs;  ///< Of the program. With a tail, they are its inputs.
  std::unique_ptr<const Program> program{};
  std::shared_ptr<const Graph> tail{};
  std::size_t own_bytes = 0;  ///< About what freeing the plan would give back.
};

using SharedPlan = std::shared_ptr<const CompiledPlan>;

/// For an optimised graph. Calls for one back end must not overlap. Throws if the plan is past the
/// limits.
CompiledPlan lower_graph(const Graph& graph, const std::shared_ptr<Backend>& backend,
                         const Signature& inputs);

/// Binds, optimises and lowers a simplified graph.
SharedPlan compile(const Graph& graph, const std::shared_ptr<Backend>& backend,
                   const Signature& inputs);

}  // namespace infer
