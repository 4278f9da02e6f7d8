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
  int input_zero = 0;            ///< As the product's instruction sees it.
  int64_t spill_lists = 0;       ///< For each panel. None unless the product saturates.
  float sum_unit = 1;            ///< What 1 stands for in the kernel's results.
  std::vector<float> factors{};  ///< For each output, from a sum of levels to that unit.

  auto operator<=>(const IntegerFormat&) const = default;
};

/// How to read a tensor of weights. That for (output, input, tap) is at
/// `output * output_stride + input * input_stride + tap`.
struct FilterShape {
  int64_t groups = 1;
  int64_t outputs = 1;  ///< In each group, as is the next.
  int64_t inputs = 1;
  int64_t taps = 1;
  int64_t output_stride = 1;
  int64_t input_stride = 1;

  auto operator<=>(const FilterShape&) const = default;
};

/// One way to compute a layer, and so to pack its weights. It is only a value, which costs nothing
/// until a Layer is made with it. Sizes count words.
struct Method : FilterShape {
  const ProductKernels* products = nullptr;  ///< The arithmetic. A depthwise layer has floats.
  int64_t panel_width = 1;                   ///< That of the products, or one vector if depthwise.
  Tiling tiling{};                           ///< Winograd's, or none for a direct sum.
  int64_t run_taps = 1;  ///< The inputs of so many taps make a run, which is padded to whole words.
  bool is_exact_winograd = false;
  IntegerFormat integers{};

  [[nodiscard]] Element element() const { return products->element; }
  /// Whether inputs and weights are floats that the product needs rounded.
  [[nodiscard]] bool rounds() const { return products->stage != nullptr && !is_exact_winograd; }
  /// 1 unless the method is Winograd's.
  [[nodiscard]] int64_t points() const {
    return int64_t{winograd_forms[tiling.y].points} * winograd_forms[tiling.x].points;
  }
  /// The terms of one sum.
  [[nodiscard]] int64_t depth() const { return points() > 1 ? inputs : taps * inputs; }
  [[nodiscard]] int64_t panels() const { return divide_up(outputs, panel_width); }
  [[nodiscard]] int64_t run_words() const {
    return divide_up(run_taps * inputs, in_a_word(element()));
  }
  /// Of weights, in a panel.
  [[nodiscard]] int64_t rows() const { return (points() > 1 ? 1 : taps / run_taps) * run_words(); }
  [[nodiscard]] int64_t panel_size() const {
    return (header_rows(element()) + rows()) * panel_width;
  }
  [[nodiscard]] int64_t group_size() const { return points() * panels() * panel_size(); }
  auto operator<=>(const Method&) const = default;
};

/// Writes a panel's rows of floats, `width` long, from a matrix of at most so many columns.
void make_rows(int64_t rows, int64_t columns, Matrix<const float> from, int64_t width,
               const KernelSet& kernels, float* to);

/// A layer's weights as plain bytes: each group's panels in turn. A panel is a header, then a row
/// of weights for each tap and, within that, each word of inputs. Rows are `panel_width` long,
/// padded with zeros. If the method rounds, each group's factors follow the last panel.
///
/// Winograd's filter is a 1x1 filter without bias for each point. It is cut into slices of
/// `winograd_slice` outputs, and a slice holds its panels for each point in turn.
class PackedFilter {
 public:
  PackedFilter(Tensor weights, const Tensor* bias, Method method);

  [[nodiscard]] const Method& method() const { return method_; }
  /// Null if there is none.
  [[nodiscard]] const float* bias() const {
    return bias_ ? bias_->values<float>().data() : nullptr;
  }

  // These two are valid once the cache has been filled.
  /// Those from `first` on.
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
  /// The floats that any of the functions below needs.
  [[nodiscard]] int64_t scratch_size() const;

  void equalize(float* scratch);
  // `index` counts panels through all groups.
  void pack_float_panel(int64_t index, const KernelSet& kernels, float* scratch);
  void pack_byte_panel(int64_t index, const KernelSet& kernels, float* scratch);
  void pack_exact_winograd_panel(int64_t index, const KernelSet& kernels, float* scratch);
  /// Panel `index` of a Winograd filter's first point, and the way to that of the next point.
  [[nodiscard]] Strided<float> winograd_panel(int64_t index) const;
  void spill(int64_t index, int64_t column, float* body);

  // Once packed, the tensor by whose address we are cached, so that no other can take it.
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
  /// Weights from `vault`, which must outlive the cache, are freed as they are packed, and the
  /// vault keeps their filters. With `needs_floats`, weights that have only been rounded stay.
  explicit FilterCache(Vault* vault = nullptr, bool needs_floats = false)
      : vault_(vault), needs_floats_(needs_floats) {}

  /// Whether some output ignores about half of the inputs, or more. Their sizes then say nothing of
  /// its own, and a scale that they share could round all of its inputs away.
  bool is_sparse(const Tensor& weights, const FilterShape& shape);

  /// A new filter has no panels until fill().
  std::shared_ptr<const PackedFilter> pack(const Tensor& weights, const Tensor* bias,
                                           const Method& method);

  /// Packs the new filters on all threads. They share one allocation, in the order of their use,
  /// so that it takes huge pages and a kernel's prefetching runs on into the next step's weights.
  void fill(const KernelSet& kernels, WorkerPool& pool);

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
