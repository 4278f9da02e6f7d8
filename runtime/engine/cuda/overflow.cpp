#include "engine/cuda/overflow.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "engine/cuda/arena.h"

namespace infer::cuda {
namespace {

using Space = Operand::Space;
using Place = std::pair<Space, std::size_t>;

Place place_of(const Operand& operand) { return {operand.space, operand.index}; }

/// Splits the tensor into `rows` equal rows, and returns the largest L1 norm of a row.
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

constexpr double rounding = 1.01;

/// The largest magnitude that each block can hold, after the tasks analysed so far.
class Bounds {
 public:
  /// An entrance raises the alarm for a value past `largest`.
  Bounds(const Schedule& schedule, std::span<const Entrance> entrances, double largest)
      : schedule_(schedule) {
    for (const Entrance& entrance : entrances) {
      double bound = entrance.type.element == DataType::uint8 ? 0 : largest;
      for (std::size_t c = 0; c < entrance.scales.size(); ++c) {
        bound = std::max<double>(bound,
                                 255 * std::abs(entrance.scales[c]) + std::abs(entrance.shifts[c]));
      }
      bounds_[{Space::input, entrance.input}] = std::min(bound, largest);
    }
  }

  [[nodiscard]] double of(const Task& task, std::size_t input) const {
    if (!task.has(input)) return 0;
    if (const Tensor* constant = task.constant(input)) {
      return constant->type() == DataType::float32
                 ? largest_row(*constant, task.inputs[input].type.count())
                 : 0;
    }
    const auto found = bounds_.find(place_of(task.inputs[input]));
    return found != bounds_.end() ? found->second : 0;  // Empty, or no kernel reads it.
  }

  [[nodiscard]] double of_copies(const Rearrangement& work, const Task& task) const {
    double bound = work.fill ? largest_row(*work.fill, 1) : 0;
    for (const auto& part : work.copies) bound = std::max(bound, of(task, part.input));
    return bound;
  }

  /// Several tasks may write into one concatenation.
  void record_outputs(const Task& task, double bound) {
    for (const Operand& output : task.outputs) {
      bounds_[place_of(output)] = std::max(bounds_[place_of(output)], bound);
    }
  }

  /// Lowers the bound of an operand that has been watched.
  void limit(const Operand& operand, double bound) {
    if (fills_block(operand)) bounds_[place_of(operand)] = bound;
  }

  [[nodiscard]] bool fills_block(const Operand& operand) const {
    return operand.space == Space::arena &&
           schedule_.blocks[operand.index].bytes == operand.type.bytes();
  }

 private:
  const Schedule& schedule_;
  std::map<Place, double> bounds_;
};

/// The most by which a convolution can multiply the magnitude of its input.
double gain_of(const Convolution& work, const Task& task) {
  return largest_row(*task.constant(weights_input), work.groups * work.group_outputs);
}

/// The analysis for fp16. A tensor's bound holds if no alarm was raised before it was written.
class HalfAnalysis {
 public:
  HalfAnalysis(const Schedule& schedule, std::span<const Entrance> entrances)
      : watched_(schedule.tasks.size()), bounds_(schedule, entrances, largest_half) {
    for (const Task& task : schedule.tasks) {
      if (std::holds_alternative<Convolution>(task.work) && task.has(residual_input)) {
        residuals_.insert(place_of(task.inputs[residual_input]));
      }
    }
    for (; index_ < schedule.tasks.size(); ++index_) {
      const Task& task = schedule.tasks[index_];
      bounds_.record_outputs(
          task, std::visit([&](const auto& work) { return follow(work, task); }, task.work));
    }
  }

  [[nodiscard]] const std::vector<bool>& watched() const { return watched_; }

 private:
  static double follow(const auto& /*work*/, const Task& /*task*/) { return largest_half; }

  [[nodiscard]] double follow(const Pooling& /*work*/, const Task& task) const {
    return std::min<double>(bounds_.of(task, 0), largest_half);
  }

  /// A copy that moves all of a library's output can watch it at no cost. That is not allowed if
  /// the copy moves an infinity on purpose, as in the padding for a max pool.
  double follow(const Rearrangement& work, const Task& task) {
    const double bound = bounds_.of_copies(work, task);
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

  double follow(const MatrixProduct& work, const Task& /*task*/) {
    // Otherwise our own epilogue kernel checks the output.
    watched_[index_] = is_fusable(work.activation);
    return largest_half;
  }

  double follow(const Convolution& work, const Task& task) {
    const Activation& activation = work.activation;
    const bool is_clip = activation.kind == Activation::Kind::clip;
    // Our own kernel checks the output, or a deferred upper bound correctly clips any infinity.
    if (is_depthwise(work) || !is_fusable(activation)) {
      return std::min<double>(is_clip ? std::max(-activation.alpha, activation.beta) : INFINITY,
                              largest_half);
    }

    // After a ReLU, only +inf is possible, and adding a finite sum keeps it +inf. So this task's
    // watch also covers its residual.
    const double input = bounds_.of(task, 0);
    if (std::isinf(bounds_.of(task, residual_input)) && std::isfinite(input) &&
        bounds_.fills_block(task.inputs[residual_input])) {
      const auto source = writers_.find(place_of(task.inputs[residual_input]));
      if (source != writers_.end()) watched_[source->second] = false;
    }

    if (input < largest_half) {
      const double bound = rounding * (input * gain_of(work, task) + bounds_.of(task, bias_input) +
                                       bounds_.of(task, residual_input));
      if (bound < largest_half) return bound;
    }
    watched_[index_] = true;
    if (!bounds_.fills_block(task.outputs[0])) return largest_half;
    writers_[place_of(task.outputs[0])] = index_;
    if (!is_clip || !residuals_.contains(place_of(task.outputs[0]))) return largest_half;
    return INFINITY;  // A later task may take over this watch.
  }

  std::vector<bool> watched_;
  std::size_t index_ = 0;
  Bounds bounds_;
  std::set<Place> residuals_;
  std::map<Place, std::size_t> writers_;  // The task behind each library output that may overflow.
};

/// The analysis for fp32 and TF32. A finite bound also means that the tensor holds no NaN.
class FloatAnalysis {
 public:
  FloatAnalysis(const Schedule& schedule, std::span<const Entrance> entrances)
      : bounds_(schedule, entrances, largest_watched<float>) {
    for (const Task& task : schedule.tasks) {
      watched_.emplace_back();
      bounds_.record_outputs(
          task, std::visit([&](const auto& work) { return follow(work, task); }, task.work));
    }
  }

  [[nodiscard]] const std::vector<std::vector<std::size_t>>& watched() const { return watched_; }

 private:
  /// Well below the largest float, since Winograd's method has larger intermediate values.
  static constexpr double safe_sum = 0x1p112;

  static double follow(const auto& /*work*/, const Task& /*task*/) { return INFINITY; }

  [[nodiscard]] double follow(const Pooling& /*work*/, const Task& task) const {
    return bounds_.of(task, 0);
  }

  [[nodiscard]] double follow(const Rearrangement& work, const Task& task) const {
    return bounds_.of_copies(work, task);
  }

  double follow(const Convolution& work, const Task& task) {
    return follow_layer(task, gain_of(work, task), work.activation);
  }

  double follow(const MatrixProduct& work, const Task& task) {
    if (!may_hide_nan(task)) return INFINITY;
    return follow_layer(task, static_cast<double>(work.depth) * bounds_.of(task, weights_input),
                        work.activation);
  }

  double follow_layer(const Task& task, double gain, const Activation& activation) {
    std::map<std::size_t, double> of_input;
    for (const std::size_t input : {std::size_t{0}, bias_input, residual_input}) {
      of_input[input] = bounds_.of(task, input);
    }
    const auto sums = [&] {
      return rounding * (of_input[0] * gain + of_input[bias_input] + of_input[residual_input]);
    };
    if (!(sums() < safe_sum) && may_hide_nan(task)) {
      for (auto& [input, bound] : of_input) {
        if (bound <= largest_watched<float> || task.constant(input) != nullptr) continue;
        watched_.back().push_back(input);
        bound = largest_watched<float>;
        bounds_.limit(task.inputs[input], bound);
      }
      if (!(sums() < safe_sum)) {
        fault(Fault::Kind::lasting, "a constant of node '{}' is too large for the GPU, or is NaN",
              task.summary.name);
      }
    }
    if (!(sums() < safe_sum)) return INFINITY;
    if (activation.kind == Activation::Kind::none) return sums();
    if (activation.kind != Activation::Kind::clip) return INFINITY;
    const auto clipped = [&](double x) {
      return std::abs(std::min<double>(std::max<double>(x, activation.alpha), activation.beta));
    };
    return std::max(clipped(-sums()), clipped(sums()));
  }

  std::vector<std::vector<std::size_t>> watched_;
  Bounds bounds_;
};

}  // namespace

bool is_fusable(const Activation& activation) {
  return activation.kind == Activation::Kind::none ||
         (activation.kind == Activation::Kind::clip && activation.alpha == 0 &&
          activation.beta == INFINITY);
}

bool may_hide_nan(const Task& task) {
  if (const auto* work = std::get_if<MatrixProduct>(&task.work)) {
    return work->activation.kind == Activation::Kind::clip &&
           task.constant(weights_input) != nullptr;
  }
  const auto* work = std::get_if<Convolution>(&task.work);
  return work != nullptr && !is_depthwise(*work) && work->activation.kind == Activation::Kind::clip;
}

std::vector<bool> outputs_to_watch(const Schedule& schedule, std::span<const Entrance> entrances) {
  return HalfAnalysis(schedule, entrances).watched();
}

std::vector<std::vector<std::size_t>> inputs_to_watch(const Schedule& schedule,
                                                      std::span<const Entrance> entrances) {
  if (std::ranges::none_of(schedule.tasks, may_hide_nan)) {
    return std::vector<std::vector<std::size_t>>(schedule.tasks.size());
  }
  return FloatAnalysis(schedule, entrances).watched();
}

}  // namespace infer::cuda
