#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "engine/session/runner.h"

namespace infer {

/// Runs single items together, as a model's first input, and learns how many the model can take.
/// Call make_room(), copy each item to its place(), and then call run().
class Batch {
 public:
  /// Throws unless the outputs for a batch of that size can be shared out among its items. If their
  /// shapes depend on the data, it is called after each run, and items run one at a time.
  using Check = std::function<void(std::span<const TensorType> outputs, int64_t batch)>;

  /// The model's other inputs, for a batch of that shape.
  using Companions = std::function<std::vector<Tensor>(const Shape&)>;

  /// `runner` must outlive the batch.
  Batch(Runner& runner, Check check, Companions companions = {});

  /// The signatures, in ascending order of size, of the batches that would run up to `count` items
  /// on a GPU.
  [[nodiscard]] std::vector<Signature> gpu_signatures(int64_t count, const TensorType& item,
                                                      const std::optional<Levels>& levels) const;

  /// Sizes the batch for up to `count` items, and returns how many the next run takes. Throws if
  /// the model cannot take even one.
  int64_t make_room(int64_t count, const TensorType& item,
                    const std::optional<Levels>& levels = {});

  /// The batch size, which padding may make larger than make_room() returned.
  [[nodiscard]] int64_t size() const { return inputs_[0].shape()[0]; }
  [[nodiscard]] std::byte* place(int64_t index);

  /// Zeroes the places after the first `count`, and runs the batch. The outputs are valid until the
  /// next run() or make_room().
  std::span<const Tensor> run(int64_t count);

 private:
  [[nodiscard]] int64_t size_for(int64_t count, bool on_gpu) const;
  [[nodiscard]] std::vector<Tensor> companions(const Shape& shape) const;
  [[nodiscard]] Signature signature_of(int64_t batch, TensorType item,
                                       const std::optional<Levels>& levels) const;
  void shape_for(const Signature& signature);

  Runner& runner_;
  Check check_;
  Companions companions_;
  int64_t least_ = 1;
  int64_t largest_;
  bool has_shapes_from_data_ = false;
  std::vector<Tensor> inputs_;
  std::vector<Tensor> outputs_;
};

}  // namespace infer
