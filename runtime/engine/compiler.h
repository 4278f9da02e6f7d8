#pragma once

#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "backend/backend.h"

namespace infer {

/// Specialises a simplified graph for these inputs. Passing it copies no weights, since tensors
/// share their elements. Throws if a node cannot run.
Schedule schedule_for(Graph graph, std::span<const TensorType> inputs, const Fusions& fusions);

struct CompiledPlan {
  std::vector<TensorType> inputs;
  std::vector<TensorType> outputs;
  std::unique_ptr<const Program> program;
};

/// Makes the programs of one graph on one back end, and remembers the most recently used.
/// Safe to call from many threads. It must outlive the programs, and `graph` must outlive it.
class Compiler {
 public:
  static constexpr std::size_t cached_plans = 8;

  Compiler(const Graph& graph, std::unique_ptr<Backend> backend)
      : graph_(graph), backend_(std::move(backend)) {}

  [[nodiscard]] std::string device() const { return backend_->device(); }

  /// Calls `on_new` if the plan had to be made.
  std::shared_ptr<const CompiledPlan> compile(std::span<const TensorType> inputs,
                                              const std::function<void(const Plan&)>& on_new);

 private:
  const Graph& graph_;
  std::unique_ptr<Backend> backend_;
  std::mutex mutex_;
  std::list<std::shared_ptr<const CompiledPlan>> recent_;  // The latest first.
};

}  // namespace infer
