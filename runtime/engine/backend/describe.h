#pragma once

#include "engine/graph/graph.h"
#include "engine/ops/work.h"
#include "infer/inspect.h"

namespace infer {

/// Describes a node as `infer inspect` shows it. The back end fills in the kernel.
Plan::Step describe(const Graph& graph, const Node& node, const Work& work);

}  // namespace infer
