// Weights in the order in which the tuned kernels read them.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <tuple>
#include <vector>

#include "base/buffer.h"
#include "base/worker_pool.h"
#include "engine/backend/vault.h"
#include "engine/cpu/instruction_sets.h"
#include "infer/tensor.h"

namespace infer::cpu {

/// What is folded into a filter of integer weights, whose input is a map of bytes.
struct IntegerFormat {
  int input_zero = 0;            ///< The input's zero point, less ProductKernels::centre.
  int64_t spill_lists = 0;       ///< Lists of Spills in a panel. 0 unless the product saturates.
  float sum_unit = 1;            ///< The real value of a 1 in the kernel's results.
  std::vector<float> factors{};  ///< For each output: from an integer sum to `sum_unit`s.

  auto operator<=>(const IntegerFormat&) const = default;
};

/// The layout of weights that are not yet packed. The weight for (output, input, tap) is at `output
/// * output_stride + input * input_stride + tap`, where `output` counts through all groups.
struct FilterShape {
  int64_t groups = 1;
  int64_t outputs = 1;  ///< Outputs and inputs are counted within one group.
  int64_t inputs = 1;
  int64_t taps = 1;
  int64_t output_stride = 1;
  int64_t input_stride = 1;

  auto operator<=>(const FilterShape&) const = default;
};

/// One way to compute a layer, which also decides how its weights are packed. A Method is only a
/// value: nothing is packed until a Layer is made with it. Its sizes count 32-bit words.
struct Method : FilterShape {
  const ProductKernels* products = nullptr;  ///< The arithmetic. A depthwise layer has floats.
  int64_t panel_width = 1;  ///< Outputs in a panel: a tile's, or a vector if depthwise.
  Tiling tiling{};          ///< Winograd's, or none for a direct sum.
  int64_t run_taps = 1;     ///< Taps in a run of inputs. Each run is padded to whole words.
  bool is_exact_winograd = false;
  IntegerFormat integers{};

  [[nodiscard]] Element element() const { return products->element; }
  /// Whether inputs and weights are floats that the product needs rounded.
  [[nodiscard]] bool rounds() const { return products->stage != nullptr && !is_exact_winograd; }
  /// The points of a Winograd tile, or 1 for a direct sum.
  [[nodiscard]] int64_t points() const {
    return int64_t{winograd_forms[tiling.y].points} * winograd_forms[tiling.x].points;
  }
  /// The terms of one sum.
  [[nodiscard]] int64_t depth() const { return points() > 1 ? inputs : taps * inputs; }
  [[nodiscard]] int64_t panels() const { return divide_up(outputs, panel_width); }
  [[nodiscard]] int64_t run_words() const {
    return divide_up(run_taps * inputs, in_a_word(element()));
  }
  /// The rows of weights in a panel, without its header.
  [[nodiscard]] int64_t rows() const { return (points() > 1 ? 1 : taps / run_taps) * run_words(); }
  [[nodiscard]] int64_t panel_size() const {
    return (header_rows(element()) + rows()) * panel_width;
  }
  [[nodiscard]] int64_t group_size() const { return points() * panels() * panel_size(); }
  auto operator<=>(const Method&) const = default;
};

/// Copies a matrix into a panel's rows, each `width` floats long. `columns` is at most `width`, and
/// the rest of each row is filled with zeros.
void make_rows(int64_t rows, int64_t columns, Matrix<const float> from, int64_t width,
               const KernelSet& kernels, float* to);

/// A layer's weights, packed in the order in which the kernels read them.
///
/// The bytes hold the panels of group 0, then those of group 1, and so on. kernels.h describes the
/// inside of a panel, at `Panels`. The last panel of a group is padded with zeros to `panel_width`
/// outputs. If the method rounds, each group's `Staging::factors` follow the last panel.
///
/// A Winograd filter is one 1x1 filter, without a bias, for each point of a tile. Its outputs are
/// cut into slices of `winograd_slice`. A slice holds its panels for point 0, then for point 1, and
/// so on, which is the order in which a step multiplies them.
class PackedFilter {
 public:
  PackedFilter(Tensor weights, const Tensor* bias, Method method);

  [[nodiscard]] const Method& method() const { return method_; }
  /// Null if the layer has no bias.
  [[nodiscard]] const float* bias() const {
    return bias_ ? bias_->values<float>().data() : nullptr;
  }

  // panels() and factors() are valid only after FilterCache::fill().
  /// The panels from number `first` on, counted through all groups.
  [[nodiscard]] Panels panels(int64_t first = 0) const {
    return {bytes_.get() + first * method_.panel_size() * word_bytes,
            spills_.data() + first * method_.integers.spill_lists};
  }
  /// For Staging::factors.
  [[nodiscard]] const float* factors(int64_t group = 0) const { return word(factors_start(group)); }

 private:
  friend class FilterCache;

  struct Spilled {
    std::vector<std::int32_t> rows;
    std::vector<float> weights;
  };

  [[nodiscard]] float* word(int64_t index) const {
    return reinterpret_cast<float*>(bytes_.get()) + index;
  }
  [[nodiscard]] int64_t factors_start(int64_t group) const {
    return method_.groups * method_.group_size() + group * method_.depth();
  }
  [[nodiscard]] int64_t size() const {
    return factors_start(method_.rounds() ? method_.groups : 0);
  }
  /// The floats of scratch memory that any of the functions below needs.
  [[nodiscard]] int64_t scratch_size() const;

  void equalize(float* scratch);
  // `index` counts panels through all groups.
  void pack_float_panel(int64_t index, const KernelSet& kernels, float* scratch);
  void pack_byte_panel(int64_t index, const KernelSet& kernels, float* scratch);
  void pack_exact_winograd_panel(int64_t index, const KernelSet& kernels, float* scratch);
  /// Panel `index` of a Winograd filter's first point. The stride leads to the next point's panel.
  [[nodiscard]] Strided<float> winograd_panel(int64_t index) const;
  void spill(int64_t index, int64_t column, float* body);

  // Until packing, the weights. Afterwards, the tensor whose address is this filter's key in the
  // cache. Holding that tensor keeps any other from getting the same address.
  Tensor weights_;
  std::optional<Tensor> bias_;
  Method method_;
  std::shared_ptr<std::byte> bytes_;
  std::vector<Spilled> spilled_;
  std::vector<Spills> spills_;  // Points into `spilled_`.
};

/// Lets all of a model's plans share one packed copy of each filter.
class FilterCache {
 public:
  /// `vault` must outlive the cache. Weights that come from the vault are freed as they are packed,
  /// and the vault then keeps their filters alive. With `needs_floats`, weights are not freed for a
  /// filter that rounds them, since a later plan may need them in fp32.
  explicit FilterCache(Vault* vault = nullptr, bool needs_floats = false)
      : vault_(vault), needs_floats_(needs_floats) {}

  /// Whether some output has zero weights for about half of the inputs, or more. Such a layer must
  /// not be rounded: large inputs that the output ignores would set the scale of a row, and the
  /// inputs that it does read could all round to zero.
  bool is_sparse(const Tensor& weights, const FilterShape& shape);

  /// A new filter has no panels until fill().
  std::shared_ptr<const PackedFilter> pack(const Tensor& weights, const Tensor* bias,
                                           const Method& method);

  /// Packs the new filters on all threads. They share one allocation, in the order of their use,
  /// so that it takes huge pages and a kernel's prefetching runs on into the next step's weights.
  /// Returns its size in bytes.
  std::size_t fill(const KernelSet& kernels, WorkerPool& pool);

  /// Whether pack() got these weights since the last sweep().
  [[nodiscard]] bool was_asked_for(const Tensor& weights) const {
    return asked_for_.contains(weights.bytes().data());
  }

  /// Starts a new plan, and forgets the filters that no plan holds any more.
  void sweep();

 private:
  using Key = std::tuple<const std::byte*, const std::byte*, Method>;
  struct Unfilled {
    std::weak_ptr<PackedFilter> filter;
    Tensor weights;  ///< As pack() got them: perhaps a stand-in.
  };

  Vault* vault_;
  bool needs_floats_;
  std::map<const std::byte*, bool> sparse_stand_ins_;
  std::map<Key, std::weak_ptr<const PackedFilter>> filters_;
  std::vector<Unfilled> unfilled_;
  std::set<const std::byte*> asked_for_;
};

}  // namespace infer::cpu
