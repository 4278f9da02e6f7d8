// One static plan on two devices: the GPU's stages, and between them the CPU's for the steps that
// the GPU lacks.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "engine/graph/parts.h"
#include "engine/session/compiler.h"

namespace infer {

struct DeviceStage {
  GraphPart part;
  bool is_on_gpu = true;
  std::string reason{};  ///< Why it is not.
  SharedPlan plan{};     ///< For the caller of split_by_device() to make.
};

/// Cuts a graph that was optimised for `gpu` into stages, in the order of their running. Returns
/// none if the GPU has a kernel for every step, or if it would be left with too little to gain.
/// The graph may get a node for each output.
std::vector<DeviceStage> split_by_device(Graph& graph, const Backend& gpu);

/// A program that runs the stages' plans in turn, through host memory.
std::unique_ptr<Program> join_stages(const Graph& graph, const std::vector<DeviceStage>& stages);

}  // namespace infer
