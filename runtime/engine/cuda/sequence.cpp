#include "engine/cuda/sequence.h"

#include <algorithm>
#include <set>

#include "engine/cuda/replay.h"

namespace infer::cuda {

Sequence::Sequence(std::span<const Step> steps, std::vector<Method> methods, const Arena& arena,
                   std::size_t workspace_limit)
    : nodes_(nodes_of(steps, std::move(methods))),
      workspace_bytes_(share_out_workspace(workspace_limit)),
      order_(nodes_.size(), [&](std::size_t earlier, std::size_t later) {
        return nodes_[later].ends_run ||
               arena.conflict(nodes_[earlier].accesses, nodes_[later].accesses);
      }) {
  std::set<std::shared_ptr<const Weight>> weights;
  for (const Step& step : steps) weights.insert(step.weights.begin(), step.weights.end());
  for (const Node& node : nodes_) weights.insert(node.method.filter);
  weights.erase(nullptr);
  weights_.assign(weights.begin(), weights.end());
}

std::vector<Sequence::Node> Sequence::nodes_of(std::span<const Step> steps,
                                               std::vector<Method> methods) {
  std::vector<Node> nodes;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    const Step& step = steps[i];
    const Launches watch = std::move(methods[i].watch);
    nodes.push_back({step.summary, std::move(methods[i]), step.accesses, i + 1 == steps.size()});
    if (watch.empty()) continue;
    Accesses reads;
    for (const Access& access : step.accesses) {
      if (access.writes) reads.push_back({access.block, false, access.part});
    }
    nodes.push_back({step.summary, {"", watch}, reads});
  }
  return nodes;
}

// Steps that share workspace bytes cannot run concurrently. So the workspace is a ring buffer, in
// which each step takes the bytes after the previous step's. Only small steps gain from running
// concurrently, so the ring is small.
std::size_t Sequence::share_out_workspace(std::size_t limit) {
  const auto ring = static_cast<int64_t>(std::min(limit, std::size_t{8} << 20U));
  int64_t next = 0;
  int64_t used = 0;
  for (Node& node : nodes_) {
    const auto bytes = static_cast<int64_t>(node.method.workspace_bytes);
    if (bytes == 0) continue;
    const int64_t first = next + bytes <= ring ? next : 0;
    node.accesses.push_back({Access::workspace, true, {first, first + bytes}});
    for (Launch& launch : node.method.launches) {
      launch.enqueue = [first, enqueue = std::move(launch.enqueue)](Queue queue) {
        queue.workspace = static_cast<std::byte*>(queue.workspace) + first;
        enqueue(queue);
      };
    }
    used = std::max(used, first + bytes);
    next = round_up(first + bytes, alignment);
  }
  return used;
}

Launches Sequence::launches() const {
  Launches all;
  for (const Node& node : nodes_) all = std::move(all) + node.method.launches;
  return all;
}

Enqueue Sequence::run() const {
  std::vector<Enqueue> steps;
  steps.reserve(nodes_.size());
  for (const Node& node : nodes_) steps.push_back(in_sequence(node.method.launches));
  return side_by_side(std::move(steps), order_);
}

void Sequence::describe(Plan& plan, Precision precision) const {
  plan.steps.clear();
  std::vector<std::size_t> lengths;
  for (const auto& [summary, method, accesses, ends_run] : nodes_) {
    const auto is_own_work = [](const Launch& launch) { return launch.kernel.empty(); };
    const auto parts = static_cast<double>(std::ranges::count_if(method.launches, is_own_work));
    for (const Launch& launch : method.launches) {
      Plan::Step& step = plan.steps.emplace_back(summary);
      if (is_own_work(launch)) {
        step.kernel = method.kernel;
        step.flops /= parts;
        step.workspace_bytes = method.workspace_bytes;
      } else {
        step.kernel = launch.kernel;
        step.operation = launch.operation;
        step.flops = 0;
      }
      if (precision == Precision::fp16) step.type = "fp16";
      if (precision == Precision::tf32 && step.flops > 0 && !step.kernel.starts_with("depthwise")) {
        step.type = "tf32";
      }
    }
    lengths.push_back(method.launches.size());
  }
  plan.longest_chain = order_.longest_chain(lengths);
  plan.workspace_bytes = workspace_bytes_;
  plan.weight_bytes = 0;
  for (const auto& weight : weights_) plan.weight_bytes += size_of(weight->memory);
}

std::vector<std::string> Sequence::last_resorts() const {
  std::vector<std::string> names;
  for (const Node& node : nodes_) {
    if (node.method.is_last_resort) names.push_back(node.summary.name);
  }
  return names;
}

}  // namespace infer::cuda
