#include "cpu/packing.h"

#include <algorithm>

namespace infer::cpu {
namespace {

/// `weights` and `bias` point at the panel's first output, of which it has `count`.
void pack_panel(const FilterFormat& format, const float* weights, const float* bias, int64_t count,
                float* row) {
  std::fill_n(row, count < format.panel_width ? format.panel_size() : format.panel_width, 0.0F);
  if (bias != nullptr) std::copy_n(bias, count, row);
  for (int64_t tap = 0; tap < format.taps; ++tap) {
    for (int64_t input = 0; input < format.inputs; ++input) {
      row += format.panel_width;
      const float* source = weights + input * format.input_stride + tap;
      for (int64_t i = 0; i < count; ++i) row[i] = source[i * format.output_stride];
    }
  }
}

}  // namespace

PackedFilter::PackedFilter(const Tensor& weights, const Tensor* bias, const FilterFormat& format)
    : weights_(weights),
      bias_(bias != nullptr ? std::optional(*bias) : std::nullopt),
      group_size_(format.panels() * format.panel_size()),
      panels_(format.groups * group_size_ * sizeof(float)) {
  auto* panel = panels_.as<float>();
  for (int64_t group = 0; group < format.groups; ++group) {
    for (int64_t first = 0; first < format.outputs; first += format.panel_width) {
      const int64_t output = group * format.outputs + first;
      pack_panel(format, weights.values<float>().data() + output * format.output_stride,
                 bias != nullptr ? bias->values<float>().data() + output : nullptr,
                 std::min(format.panel_width, format.outputs - first), panel);
      panel += format.panel_size();
    }
  }
}

std::shared_ptr<const PackedFilter> FilterCache::pack(const Tensor& weights, const Tensor* bias,
                                                      const FilterFormat& format) {
  auto& entry =
      filters_[{weights.bytes().data(), bias != nullptr ? bias->bytes().data() : nullptr, format}];
  auto filter = entry.lock();
  if (!filter) entry = filter = std::make_shared<const PackedFilter>(weights, bias, format);
  return filter;
}

void FilterCache::sweep() {
  std::erase_if(filters_, [](const auto& entry) { return entry.second.expired(); });
}

}  // namespace infer::cpu
