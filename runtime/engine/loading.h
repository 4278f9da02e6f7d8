// From a file to a simplified network, and the verdict on whether it can run.
#pragma once

#include <filesystem>
#include <vector>

#include "infer/inspect.h"
#include "onnx/import.h"

namespace infer {

using UnsupportedNodes = std::vector<Inspection::UnsupportedNode>;

Network load_network(const std::filesystem::path& path, const ModelLimits& limits = {});

/// Every node that cannot run, as far as a trial with typical input shapes can tell. Throws if the
/// network contradicts the shapes that it declares.
UnsupportedNodes find_unsupported(const Network& network);

/// The nodes of `graph` that have a refusal.
UnsupportedNodes refused_nodes(const Graph& graph);

/// Throws one error that names all of `nodes`, unless there are none.
void refuse_if_any(const UnsupportedNodes& nodes);

}  // namespace infer
