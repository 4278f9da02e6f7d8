#pragma once

#include <span>

#include "engine/onnx/import.h"

namespace infer {

/// One of a model's outputs, as real numbers for each picture of a batch.
class Output {
 public:
  /// What the graph shows of the numbers.
  enum class Range { any, exclusive_scores, independent_scores };

  /// `type` is the output's type at the batch size `batch`.
  Output(const Network& network, std::size_t index, const TensorType& type, int64_t batch);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] std::size_t index() const { return index_; }
  [[nodiscard]] const TensorType& type() const { return type_; }
  [[nodiscard]] const Shape& shape() const { return type_.shape; }
  [[nodiscard]] int64_t count() const { return count_; }  ///< For one picture.
  [[nodiscard]] bool is_real() const;
  [[nodiscard]] Range range() const { return range_; }
  [[nodiscard]] bool is_never_negative() const { return is_never_negative_; }
  /// Whether it is one number after another, with no other axis.
  [[nodiscard]] bool is_list() const;
  /// The last operator that does more than move or round the numbers.
  [[nodiscard]] const std::string& last_step() const { return last_step_; }

  /// Throws unless the output at this batch size has the same number of elements for each picture.
  void check(std::span<const TensorType> outputs, int64_t batch) const;

  [[nodiscard]] const Tensor& among(std::span<const Tensor> outputs) const {
    return outputs[index_];
  }

  /// The numbers for the picture at `place` in the batch. Throws bad_output for NaN or plus
  /// infinity. Minus infinity is a valid logit.
  [[nodiscard]] std::vector<float> values(std::span<const Tensor> outputs, int64_t place,
                                          int64_t batch) const;

 private:
  std::string name_;
  std::size_t index_;
  TensorType type_;
  int64_t batch_;
  int64_t count_;
  std::optional<Quantization> quantization_;  // Set if the numbers are bytes.
  Range range_;
  bool is_never_negative_;
  std::string last_step_;
};

}  // namespace infer
