// The launches of one run, and which of them may run side by side.
#pragma once

#include <span>
#include <vector>

#include "engine/cuda/lower.h"
#include "engine/cuda/order.h"

namespace infer::cuda {

class Sequence {
 public:
  /// Takes the method that was chosen for each step.
  Sequence(std::span<const Step> steps, std::vector<Method> methods, const Arena& arena,
           std::size_t workspace_limit);

  [[nodiscard]] std::size_t workspace_bytes() const { return workspace_bytes_; }

  /// Every launch, in an order in which they may run one by one.
  [[nodiscard]] Launches launches() const;
  /// A whole run. In a CUDA graph, its branches run side by side.
  [[nodiscard]] Enqueue run() const;

  /// Fills in a step for each launch, the longest chain, and the bytes of weights and workspace.
  void describe(Plan& plan, Precision precision) const;

  /// The names of the steps that are on cuDNN's slowest engine.
  [[nodiscard]] std::vector<std::string> last_resorts() const;

 private:
  /// A step, or the overflow check on a step's output.
  struct Node {
    Plan::Step summary;
    Method method;
    Accesses accesses;
    bool ends_run = false;
  };

  static std::vector<Node> nodes_of(std::span<const Step> steps, std::vector<Method> methods);
  std::size_t share_out_workspace(std::size_t limit);

  std::vector<std::shared_ptr<const Weight>> weights_;
  std::vector<Node> nodes_;
  std::size_t workspace_bytes_;
  Order order_;
};

}  // namespace infer::cuda
