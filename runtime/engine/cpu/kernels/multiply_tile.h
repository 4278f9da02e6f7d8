// The innermost loop of every dense layer: a tile of pixels by channels, summed in registers.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "engine/cpu/kernels/finish.h"

namespace infer::cpu::INFER_ISA {

/// Prefetches the memory after a panel, a little during each of the panel's `tiles`. Filters lie in
/// the order of their use, so that memory is the next panel, which is then in cache when its turn
/// comes.
class Lookahead {
 public:
  static constexpr int rows = 2;

  Lookahead(const float* panel_end, int64_t tiles)
      : next_(reinterpret_cast<std::uintptr_t>(panel_end)),
        step_(divide_up(rows * tile_channels * int64_t{sizeof(float)}, tiles)) {}

  /// Called once for every `rows` rows of weights that a tile uses.
  void advance() {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): it may lie past every array.
    __builtin_prefetch(reinterpret_cast<const void*>(next_), 0, 2);
    next_ += step_;
  }

 private:
  std::uintptr_t next_;
  std::uintptr_t step_;
};

/// A view of one panel. `Panels` describes the layout.
template <typename Dot>
struct Panel {
  /// Panel number `index`, where each panel has `rows` rows of weights.
  Panel(const Panels& panels, int64_t rows, int64_t index)
      : header(reinterpret_cast<const float*>(panels.data) + index * size(rows)),
        end(header + size(rows)) {
    for (int v = 0; Dot::saturates && v < tile_vectors; ++v)
      spills[v] = panels.spills[index * tile_vectors + v];
  }

  static int64_t size(int64_t rows) { return (header_rows(Dot::element) + rows) * tile_channels; }

  [[nodiscard]] const float* weights() const { return header + size(0); }

  /// What the sums of vector `v` start from.
  [[nodiscard]] Vector start(int v) const {
    return Dot::element == Element::int16 ? broadcast(0) : load(header + v * lanes);
  }

  /// The real sums of vector `v`. `input_end` is where the pixel's last word of input ended.
  [[nodiscard]] Vector scaled(Vector sums, int v, const std::byte* input_end) const {
    if (Dot::element == Element::float32) return sums;
    const float* biases = weights() - tile_channels + v * lanes;
    const Vector scales = load(biases - tile_channels);
    if (Dot::element == Element::byte) return fused(to_floats(bits_of(sums)), scales, load(biases));
    return fused(multiply(to_floats(bits_of(sums)), scales), broadcast_word(input_end),
                 load(biases));
  }

  const float* header;
  const float* end;
  Spills spills[Dot::saturates ? tile_vectors : 1];
};

/// The sums of one tile: `Pixels` pixels by `Vectors` vectors of outputs, all in registers. The
/// caller adds runs of inputs in the order of the panel's rows, and then calls finish(). `Dot` is
/// one of the operations in dots.h.
template <typename Dot, int Pixels, int Vectors>
class TileSums {
 public:
  /// The first `skipped` rows of weights take no part.
  TileSums(const Panel<Dot>& panel, int64_t skipped, const Destination& to)
      : panel_(panel), weights_(panel.weights() + skipped * tile_channels) {
    each([&](int /*p*/, int v, Vector& sum) { sum = panel.start(v); });
    // Not through unrolled(): GCC drops a call that does nothing but prefetch.
    for (int p = 0; p < Pixels; ++p) __builtin_prefetch(to.output.data + p * to.output.stride, 1);
    for (int p = 0; p < Pixels && to.residual.data != nullptr; ++p) {
      __builtin_prefetch(to.residual.data + p * to.residual.stride);
    }
  }

  /// Adds `length` words of each pixel times the next rows of weights.
  void add_run(const std::byte* const (&inputs)[Pixels], int64_t length, Lookahead& ahead) {
    const auto add_row = [&](int64_t k) {
      Vector row[Vectors];
      unrolled<Vectors>([&](int v) { row[v] = load(weights_ + v * lanes); });
      unrolled<Pixels>([&](int p) {
        const Vector input = broadcast_word(inputs[p] + k * word_bytes);
        Vector* sums = sums_ + p * Vectors;
        if constexpr (requires { Dot::add_two(input, row, sums); }) {
          Dot::add_two(input, row, sums);
        } else {
          unrolled<Vectors>([&](int v) { sums[v] = Dot::add(input, row[v], sums[v]); });
        }
      });
      weights_ += tile_channels;
    };
    if constexpr (Dot::saturates) add_spills(inputs, length);
    // Unrolled, because the loop's own instructions take time whenever the core's other hardware
    // thread is busy, as it is in most virtual machines.
    int64_t k = 0;
    for (; k + 4 <= length; k += 4) {
      unrolled<4>([&](int i) {
        if (i % Lookahead::rows == 0) ahead.advance();
        add_row(k + i);
      });
    }
    for (; k < length; ++k) add_row(k);
  }

  /// `ends` has the end of each pixel's input, which only int16 needs.
  void finish(const Destination& to, Source ends = {}) {
    if (Dot::element == Element::int16 && to.output.element == Element::sum)
      return store_pixels<Element::sum, Vectors>(sums_, to.output, 0);
    each([&](int p, int v, Vector& sum) {
      sum = panel_.scaled(sum, v, ends.data + p * ends.stride);
    });
    if constexpr (Dot::element == Element::byte) {
      INFER_ISA::finish<Vectors, Element::byte, Element::level>(sums_, to);
    } else {
      INFER_ISA::finish<Vectors>(sums_, to);
    }
  }

 private:
  void add_spills(const std::byte* const (&inputs)[Pixels], int64_t length) {
    const int64_t first = (weights_ - panel_.weights()) / tile_channels;
    unrolled<Vectors>([&](int v) {
      const std::int32_t*& row = panel_.spills[v].rows;
      const float*& weights = panel_.spills[v].weights;
      for (; *row < first; ++row) weights += lanes;
      for (; *row < first + length; ++row, weights += lanes) {
        const Vector spilled = load(weights);
        unrolled<Pixels>([&](int p) {
          Vector& sum = sums_[p * Vectors + v];
          sum = Dot::add(broadcast_word(inputs[p] + (*row - first) * word_bytes), spilled, sum);
        });
      }
    });
  }

  template <typename Visit>
  void each(const Visit& visit) {
    unrolled<Pixels * Vectors>([&](int i) { visit(i / Vectors, i % Vectors, sums_[i]); });
  }

  Panel<Dot> panel_;
  const float* weights_;
  Vector sums_[Pixels * Vectors];
};

/// `Kernel<Dot, pixels, vectors>::run` for the smallest tile that holds these pixels and channels.
template <template <typename, int, int> typename Kernel, typename Dot>
auto tile_kernel(int64_t pixels, int64_t channels) {
  static constexpr auto table = []<int... I>(std::integer_sequence<int, I...>) {
    return std::array{&Kernel<Dot, I / tile_vectors + 1, I % tile_vectors + 1>::run...};
  }
  (std::make_integer_sequence<int, tile_pixels * tile_vectors>{});
  return table[(pixels - 1) * tile_vectors + (channels - 1) / lanes];
}

/// Cuts pixels into tiles of nearly equal size, since a last tile of only one or two pixels would
/// leave the FMA units idle. The first `large` tiles have `size + 1` pixels, and the rest have
/// `size`.
struct EvenTiles {
  explicit EvenTiles(int64_t pixels)
      : count(divide_up(pixels, tile_pixels)), size(pixels / count), large(pixels % count) {}

  int64_t count;
  int64_t size;
  int64_t large;
};

}  // namespace infer::cpu::INFER_ISA
