// Checking a GPU's plan against the CPU before it is trusted.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/session/compiler.h"
#include "infer/model.h"

namespace infer {

/// A plan's output for a seeded test input. A batch repeats a few pictures that differ in
/// brightness and contrast, in no regular order. So the CPU need run only those few pictures, and
/// every place of the batch is still checked.
class Trial {
 public:
  /// Runs the plan, which must outlive it.
  explicit Trial(const CompiledPlan& plan);

  /// A hash that changes if the plan, or any bit of its output, does.
  [[nodiscard]] std::string fingerprint() const;

  /// The signature of a batch of the few pictures, if that is smaller than the plan's.
  [[nodiscard]] std::optional<Signature> sample() const;

  /// `on_cpu` is a plan of `graph` for the same signature or for sample(). Throws a lasting
  /// gpu::Fault unless the answers agree as well as the precision lets them. Returns the largest
  /// difference, as a share of the largest output.
  [[nodiscard]] double compare(const Graph& graph, const CompiledPlan& on_cpu,
                               Precision precision) const;

 private:
  const CompiledPlan& plan_;
  std::vector<std::vector<float>> outputs_;
};

}  // namespace infer
