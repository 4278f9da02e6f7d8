#include "cuda/overflow.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "cuda/candidates.h"

namespace infer::cuda {
namespace {

using Space = Operand::Space;
using Place = std::pair<Space, std::size_t>;

Place place_of(const Operand& operand) { return {operand.space, operand.index}; }

/// The largest sum of magnitudes over `rows` equal runs.
double largest_row(const Tensor& tensor, int64_t rows) {
  const std::span<const float> values = tensor.values<float>();
  double largest = 0;
  for (int64_t row = 0; row < rows; ++row) {
    const Range run = share(std::ssize(values), rows, row);
    double sum = 0;
    for (int64_t i = run.begin; i < run.end; ++i) sum += std::abs(values[i]);
    largest = std::isnan(sum) ? INFINITY : std::max(largest, sum);
  }
  return largest;
}

/// Bounds the magnitude of each tensor in a run that raises no alarm before it is written.
class Analysis {
 public:
  Analysis(const Schedule& schedule, std::span<const Entrance> entrances)
      : watched_(schedule.tasks.size()) {
    for (const Entrance& entrance : entrances) {
      double bound = entrance.type.element == DataType::uint8 ? 0 : largest_half;
      for (std::size_t c = 0; c < entrance.scales.size(); ++c) {
        bound = std::max<double>(bound,
                                 255 * std::abs(entrance.scales[c]) + std::abs(entrance.shifts[c]));
      }
      bounds_[{Space::input, entrance.input}] = std::min<double>(bound, largest_half);
    }
    for (const Task& task : schedule.tasks) {
      if (std::holds_alternative<Convolution>(task.work) && task.has(residual_input)) {
        residuals_.insert(place_of(task.inputs[residual_input]));
      }
    }
    for (; index_ < schedule.tasks.size(); ++index_) {
      const Task& task = schedule.tasks[index_];
      const double bound =
          std::visit([&](const auto& work) { return follow(work, task); }, task.work);
      for (const Operand& output : task.outputs) {
        // Several tasks may write into one concatenation.
        bounds_[place_of(output)] = std::max(bounds_[place_of(output)], bound);
      }
    }
  }

  [[nodiscard]] const std::vector<bool>& watched() const { return watched_; }

 private:
  [[nodiscard]] double bound_of(const Task& task, std::size_t input) const {
    if (!task.has(input)) return 0;
    if (const Tensor* constant = task.constant(input)) {
      return constant->type() == DataType::float32
                 ? largest_row(*constant, task.inputs[input].type.count())
                 : 0;
    }
    const auto found = bounds_.find(place_of(task.inputs[input]));
    return found != bounds_.end() ? found->second : 0;  // Empty, or no kernel reads it.
  }

  static double follow(const auto& /*work*/, const Task& /*task*/) { return largest_half; }

  [[nodiscard]] double follow(const Pooling& /*work*/, const Task& task) const {
    return std::min<double>(bound_of(task, 0), largest_half);
  }

  /// A copy that moves all of a library's output can watch it for nothing. It may not if it moves
  /// an infinity on purpose, as in the padding for a maximum.
  double follow(const Rearrangement& work, const Task& task) {
    double bound = work.fill ? largest_row(*work.fill, 1) : 0;
    for (const auto& part : work.copies) bound = std::max(bound, bound_of(task, part.input));
    for (const auto& part : work.copies) {
      const Operand& input = task.inputs[part.input];
      const auto source = writers_.find(place_of(input));
      if (bound > largest_half || source == writers_.end() ||
          part.loop.count() != input.type.count())
        continue;
      watched_[source->second] = false;
      watched_[index_] = true;
    }
    return bound;
  }

  /// Whatever epilogue it has looks at the product.
  double follow(const MatrixProduct& work, const Task& task) {
    watched_[index_] = !task.has(bias_input) && work.activation.kind == Activation::Kind::none;
    return largest_half;
  }

  double follow(const Convolution& work, const Task& task) {
    const Activation& activation = work.activation;
    const bool is_clip = activation.kind == Activation::Kind::clip;
    // Our own kernel ends it, or else a ceiling does, which rightly clips an infinity.
    if (is_depthwise(work) || !is_fusable(activation)) {
      return std::min<double>(is_clip ? std::max(-activation.alpha, activation.beta) : INFINITY,
                              largest_half);
    }

    // A ReLU leaves no infinity but the positive one. Added to a finite sum, it stays what it is.
    const double input = bound_of(task, 0);
    if (std::isinf(bound_of(task, residual_input)) && std::isfinite(input)) {
      const auto source = writers_.find(place_of(task.inputs[residual_input]));
      if (source != writers_.end()) watched_[source->second] = false;
    }

    constexpr double rounding = 1.01;
    if (input < largest_half) {
      const double gain =
          largest_row(*task.constant(weights_input), work.groups * work.group_outputs);
      const double bound =
          rounding * (input * gain + bound_of(task, bias_input) + bound_of(task, residual_input));
      if (bound < largest_half) return bound;
    }
    watched_[index_] = true;
    writers_[place_of(task.outputs[0])] = index_;
    if (!is_clip || !residuals_.contains(place_of(task.outputs[0]))) return largest_half;
    return INFINITY;  // It may turn out to need no watch of its own.
  }

  std::vector<bool> watched_;
  std::size_t index_ = 0;
  std::map<Place, double> bounds_;
  std::set<Place> residuals_;
  std::map<Place, std::size_t> writers_;  // Of the outputs of libraries that may overflow.
};

}  // namespace

std::vector<bool> outputs_to_watch(const Schedule& schedule, std::span<const Entrance> entrances) {
  return Analysis(schedule, entrances).watched();
}

}  // namespace infer::cuda
