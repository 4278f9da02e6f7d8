#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "engine/runner.h"

namespace infer {

/// Runs single items together, for a model of one input, and learns how many the model can take.
class Batch {
 public:
  /// Throws unless the outputs for a batch of that size can be shared out among its items.
  using Check = std::function<void(std::span<const TensorType> outputs, int64_t batch)>;

  /// `runner` must outlive it.
  Batch(Runner& runner, Check check);

  /// The signatures of ever larger batches, with which it would run up to `count` items on a GPU.
  [[nodiscard]] std::vector<Signature> gpu_signatures(int64_t count, const TensorType& item,
                                                      const std::optional<Levels>& levels) const;

  /// Returns how many of `count` items the next run takes: at least one, or it throws.
  int64_t make_room(int64_t count, const TensorType& item,
                    const std::optional<Levels>& levels = {});

  /// The places that there are, which may be more than was asked for.
  [[nodiscard]] int64_t size() const { return input_->shape()[0]; }
  [[nodiscard]] Tensor& input() { return *input_; }
  [[nodiscard]] std::byte* place(int64_t index);

  /// Clears the places after the first `count`. The outputs last until the next call of either.
  std::span<const Tensor> run(int64_t count);

 private:
  [[nodiscard]] int64_t size_for(int64_t count, bool on_gpu) const;
  void shape_for(const Signature& signature);

  Runner& runner_;
  Check check_;
  int64_t least_ = 1;
  int64_t largest_;
  std::optional<Tensor> input_;
  std::vector<Tensor> outputs_;
};

}  // namespace infer
