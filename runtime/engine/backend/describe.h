#pragma once

#include "engine/graph/graph.h"
#include "engine/ops/work.h"
#include "infer/inspect.h"

namespace infer {

/// A node as `infer inspect` shows it, but for its kernel.
Plan::Step describe(const Graph& graph, const Node& node, const Work& work);

}  // namespace infer
