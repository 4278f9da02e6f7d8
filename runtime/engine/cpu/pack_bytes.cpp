// Panels from weights of bytes: for products of bytes, or as floats for the depthwise kernel.
#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <limits>
#include <numeric>

#include "engine/cpu/packing.h"

namespace infer::cpu {
namespace {

/// Writes one output's weights in the order of a panel's rows, with zeros where a run ends inside
/// a word.
template <typename To>
void gather(const Method& method, const std::int8_t* weights, To* column) {
  const int64_t run = method.run_words() * in_a_word(method.element());
  if (run != method.run_taps * method.inputs) {
    std::fill_n(column, method.rows() * in_a_word(method.element()), To{});
  }
  for (int64_t tap = 0; tap < method.taps; ++tap) {
    To* to = column + tap / method.run_taps * run + tap % method.run_taps * method.inputs;
    if (method.input_stride == 1) {
      std::copy_n(weights + tap, method.inputs, to);
    } else {
      const int64_t stride = method.input_stride;
      for (int64_t i = 0, end = method.inputs; i < end; ++i) to[i] = weights[tap + i * stride];
    }
  }
}

/// Twice the points of three taps under F(2,3).
std::array<int, 4> doubled_points(int a, int b, int c) {
  return {2 * a, a + b + c, a - b + c, 2 * c};
}

/// Whether two inputs of 255 times these weights are beyond 16 bits.
bool saturates(const std::int8_t* pair) { return std::abs(pair[0] + pair[1]) > 128; }

}  // namespace

void PackedFilter::spill(int64_t index, int64_t column, float* body) {
  const int64_t list = index * method_.integers.spill_lists + column;
  const int64_t lanes = method_.panel_width / method_.integers.spill_lists;
  const int64_t bytes = lanes * word_bytes;
  auto& [rows, spilled] = spilled_[list];
  for (int64_t row = 0; row < method_.rows(); ++row) {
    auto* weights =
        reinterpret_cast<std::int8_t*>(body + row * method_.panel_width) + column * bytes;
    int unsafe = 0;
    for (int64_t i = 0; i < bytes; i += 2) unsafe += saturates(weights + i) ? 1 : 0;
    if (unsafe == 0) continue;
    rows.push_back(static_cast<std::int32_t>(row));
    spilled.resize(rows.size() * lanes);
    auto* extra = reinterpret_cast<std::int8_t*>(&spilled.back() + 1) - bytes;
    for (int64_t i = 0; i < bytes; i += 2) {
      if (saturates(weights + i)) std::swap(weights[i], extra[i]);
    }
  }
  rows.push_back(std::numeric_limits<std::int32_t>::max());
  spills_[list] = {rows.data(), spilled.data()};
}

void PackedFilter::pack_exact_winograd_panel(int64_t index, const KernelSet& kernels,
                                             float* scratch) {
  const Method& method = method_;
  const int64_t width = method.panel_width;
  const int64_t outputs = std::min(width, method.outputs - index * width);
  const Strided<float> panel = winograd_panel(index);
  const int64_t point_stride = 2 * width * method.rows();
  for (int64_t lane = 0; lane < outputs; ++lane) {
    const int64_t output = index * width + lane;
    panel.data[lane] = method.integers.factors[output];
    panel.data[width + lane] = bias_ ? bias()[output] / method.integers.sum_unit : 0;
    const std::int8_t* taps = weights_.values<std::int8_t>().data() + output * method.output_stride;
    auto* to = reinterpret_cast<std::int16_t*>(scratch) + lane * method.inputs;
    for (int64_t input = 0; input < method.inputs; ++input, taps += method.taps) {
      const std::array columns{doubled_points(taps[0], taps[3], taps[6]),
                               doubled_points(taps[1], taps[4], taps[7]),
                               doubled_points(taps[2], taps[5], taps[8])};
      for (int64_t point = 0, row = 0; row < std::ssize(columns[0]); ++row) {
        for (const int weight : doubled_points(columns[0][row], columns[1][row], columns[2][row]))
          to[point++ * point_stride + input] = static_cast<std::int16_t>(weight);
      }
    }
  }
  for (int64_t point = 0; point < method.points(); ++point) {
    kernels.tuned.transpose(
        outputs, method.rows(), {scratch + point * point_stride / 2, method.rows()},
        {panel.data + point * panel.stride + header_rows(method.element()) * width, width});
  }
}

void PackedFilter::pack_byte_panel(int64_t index, const KernelSet& kernels, float* scratch) {
  const Method& method = method_;
  if (method.is_exact_winograd) return pack_exact_winograd_panel(index, kernels, scratch);
  const auto& [input_zero, spill_lists, sum_unit, factors] = method.integers;
  const int64_t width = method.panel_width;
  const int64_t rows = method.rows();
  const int64_t first = index % method.panels() * width;
  const int64_t outputs = std::min(width, method.outputs - first);
  float* header = word(index * method.panel_size());
  float* body = header + header_rows(method.element()) * width;
  std::fill_n(header, outputs < width ? method.panel_size() : body - header, 0.0F);

  for (int64_t lane = 0; lane < outputs; ++lane) {
    const int64_t output = index / method.panels() * method.outputs + first + lane;
    const int64_t offset = output * method.output_stride;
    float* column = scratch + lane * rows;
    if (bias_) (body - width)[lane] = bias()[output] / sum_unit;
    if (method.element() == Element::byte) {
      auto* bytes = reinterpret_cast<std::int8_t*>(column);
      gather(method, weights_.values<std::int8_t>().data() + offset, bytes);
      const int sum = std::accumulate(bytes, bytes + rows * word_bytes, 0);
      header[lane] = std::bit_cast<float>(-input_zero * sum);
      header[width + lane] = factors[output];
    } else {
      gather(method, weights_.values<std::int8_t>().data() + offset, column);
      for (int64_t row = 0; row < rows; ++row) column[row] *= factors[output];
    }
  }
  kernels.tuned.transpose(outputs, rows, {scratch, rows}, {body, width});
  for (int64_t column = 0; column < spill_lists; ++column) spill(index, column, body);
}

}  // namespace infer::cpu
