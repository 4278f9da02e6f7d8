// Weights in the order in which the tuned kernels read them.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <tuple>

#include "base/arithmetic.h"
#include "base/buffer.h"
#include "infer/tensor.h"

namespace infer::cpu {

/// How to read a tensor of weights, and the width of the panels to make from it. The weight for
/// (output, input, tap) is at `output * output_stride + input * input_stride + tap`.
struct FilterFormat {
  int64_t groups = 1;
  int64_t outputs = 1;  ///< In each group.
  int64_t inputs = 1;
  int64_t taps = 1;
  int64_t output_stride = 1;
  int64_t input_stride = 1;
  int64_t panel_width = 1;

  [[nodiscard]] int64_t panels() const { return divide_up(outputs, panel_width); }
  [[nodiscard]] int64_t panel_size() const { return (1 + taps * inputs) * panel_width; }
  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 takes the implied "< 0" for a pointer.
  auto operator<=>(const FilterFormat&) const = default;
};

/// Each group's panels in turn. A panel is a row of biases, then a row of weights for each tap and,
/// within that, each input. Rows are `panel_width` long, padded with zeros.
class PackedFilter {
 public:
  PackedFilter(const Tensor& weights, const Tensor* bias, const FilterFormat& format);

  [[nodiscard]] const float* group(int64_t index) const {
    return panels_.as<float>() + index * group_size_;
  }

 private:
  Tensor weights_;  // Held so that no other tensor can take the address by which we are cached.
  std::optional<Tensor> bias_;
  int64_t group_size_;
  Buffer panels_;
};

/// Lets all of a model's plans share one packed copy of each filter.
class FilterCache {
 public:
  std::shared_ptr<const PackedFilter> pack(const Tensor& weights, const Tensor* bias,
                                           const FilterFormat& format);

  /// Forgets the filters that no plan holds any more.
  void sweep();

 private:
  using Key = std::tuple<const std::byte*, const std::byte*, FilterFormat>;
  std::map<Key, std::weak_ptr<const PackedFilter>> filters_;
};

}  // namespace infer::cpu
