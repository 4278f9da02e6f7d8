#pragma once

#include <functional>
#include <mutex>
#include <optional>

#include "engine/backend/vault.h"
#include "engine/onnx/import.h"
#include "engine/session/compiler.h"
#include "engine/session/recent.h"

namespace infer {

/// Makes and keeps a model's plans for the CPU, and holds its weights in the form that they need.
/// Safe to call from many threads.
class CpuPlanner {
 public:
  /// Reads the network's graph again. Nothing if it would not be the same.
  using Reload = std::function<std::optional<Graph>()>;

  /// Makes the network's weights floats if the CPU takes no integers. The network must outlive the
  /// planner.
  CpuPlanner(Network& network, const Options& options, Reload reload);

  /// Promises, before the first plan, that no other device will read the weights. Most of them then
  /// leave the graph, and are freed as they are packed: see Vault.
  void claim_weights();

  SharedPlan plan(const Signature& inputs);

  /// As lower_graph(). The plan is not kept.
  SharedPlan lower(const Graph& optimized, const Signature& inputs);

  /// With a pool of threads, which a GPU shares for staging its inputs.
  [[nodiscard]] const Options& options() const { return options_; }

  /// Its weights can be read unless they were claimed.
  [[nodiscard]] const Graph& graph() const { return network_.graph; }

  /// The graph with no stand-ins, for planning on a GPU that is only described.
  [[nodiscard]] Graph readable_graph() const;

 private:
  SharedPlan make_plan(Signature inputs);
  bool borrow_weights();
  void trim();

  Network& network_;
  Reload reload_;
  Options options_;
  bool has_claimed_weights_ = false;

  mutable std::mutex mutex_;
  Vault vault_;
  std::optional<bool> rounds_pictures_;  // The first plan for pictures settles it.
  std::shared_ptr<Backend> backend_;
  Recent<SharedPlan> plans_;
  std::weak_ptr<const CompiledPlan> first_plan_;  // It packs the weights that the others share.
};

}  // namespace infer
