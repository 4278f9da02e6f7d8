// Weights in the order in which the tuned kernels read them.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <tuple>
#include <vector>

#include "base/buffer.h"
#include "base/worker_pool.h"
#include "cpu/kernels/kernels.h"
#include "infer/tensor.h"

namespace infer::cpu {

/// How to read a tensor of weights, and the panels to make from it. The weight for (output, input,
/// tap) is at `output * output_stride + input * input_stride + tap`.
struct FilterFormat {
  int64_t groups = 1;
  int64_t outputs = 1;  ///< In each group.
  int64_t inputs = 1;
  int64_t taps = 1;
  int64_t output_stride = 1;
  int64_t input_stride = 1;
  int64_t panel_width = 1;
  Tiling tiling{};

  /// 1 unless the filter is Winograd's.
  [[nodiscard]] int64_t points() const {
    return int64_t{winograd_forms[tiling.y].points} * winograd_forms[tiling.x].points;
  }
  [[nodiscard]] int64_t panels() const { return divide_up(outputs, panel_width); }
  [[nodiscard]] int64_t panel_size() const {
    return (1 + (points() > 1 ? 1 : taps) * inputs) * panel_width;
  }
  [[nodiscard]] int64_t group_size() const { return points() * panels() * panel_size(); }
  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 takes the implied "< 0" for a pointer.
  auto operator<=>(const FilterFormat&) const = default;
};

/// Each group's panels in turn. A panel is a row of biases, then a row of weights for each tap and,
/// within that, each input. Rows are `panel_width` long, padded with zeros.
///
/// Winograd's filter is a 1x1 filter without bias for each point. It is cut into slices of
/// `winograd_slice` outputs, and a slice holds its panels for each point in turn.
class PackedFilter {
 public:
  PackedFilter(const Tensor& weights, const Tensor* bias, const FilterFormat& format)
      : weights_(weights),
        bias_(bias != nullptr ? std::optional(*bias) : std::nullopt),
        format_(format) {}

  [[nodiscard]] const FilterFormat& format() const { return format_; }
  /// Null if there is none.
  [[nodiscard]] const float* bias() const {
    return bias_ ? bias_->values<float>().data() : nullptr;
  }
  /// Valid once the cache has been filled.
  [[nodiscard]] const float* panel(int64_t index, int64_t group = 0) const {
    return panels_.get() + group * format_.group_size() + index * format_.panel_size();
  }

 private:
  friend class FilterCache;

  /// `index` counts panels through all groups.
  void pack_panel(int64_t index, const KernelSet& kernels, float* scratch) const;

  Tensor weights_;  // Held so that no other tensor can take the address by which we are cached.
  std::optional<Tensor> bias_;
  FilterFormat format_;
  std::shared_ptr<float> panels_;
};

/// Lets all of a model's plans share one packed copy of each filter.
class FilterCache {
 public:
  /// A new filter has no panels until fill().
  std::shared_ptr<const PackedFilter> pack(const Tensor& weights, const Tensor* bias,
                                           const FilterFormat& format);

  /// Packs the new filters on all threads. They share one allocation, in the order of their use,
  /// so that it takes huge pages and a kernel's prefetching runs on into the next step's weights.
  void fill(const KernelSet& kernels, WorkerPool& pool);

  /// Forgets the filters that no plan holds any more.
  void sweep();

 private:
  using Key = std::tuple<const std::byte*, const std::byte*, FilterFormat>;
  std::map<Key, std::weak_ptr<const PackedFilter>> filters_;
  std::vector<std::weak_ptr<PackedFilter>> unfilled_;
};

}  // namespace infer::cpu
