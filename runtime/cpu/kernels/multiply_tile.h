// The innermost loop of every dense layer: a tile of pixels by channels, summed in registers.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "cpu/kernels/packet.h"

namespace infer::cpu::INFER_ISA {

/// Where the tiles of one panel go. The strides are between pixels.
struct Destination {
  Strided<const float> residual;
  Strided<float> output;
  int64_t channels;  ///< At most a panel's.
  Bounds bounds;

  void skip(int64_t pixels) {
    if (residual.data != nullptr) residual.data += pixels * residual.stride;
    output.data += pixels * output.stride;
  }
};

/// Walks through the memory after a panel while its `tiles` are computed. Filters lie in the order
/// of their use, so that is the next panel, and it is in cache by its turn.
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

/// Fetches one tile's share of what is upcoming.
void fetch_some(Upcoming& upcoming);

/// Finishes a tile whose channels end inside a vector.
void store_ragged(const Vector* sums, int64_t pixels, const Destination& to);

template <int Pixels, int Vectors>
class TileSums {
 public:
  TileSums(const float* bias, const Destination& to) {
    each([&](int /*p*/, int v, Vector& sum) { sum = load(bias + v * lanes); });
    // Not through unrolled(): GCC drops a call that does nothing but prefetch.
    for (int p = 0; p < Pixels; ++p) __builtin_prefetch(to.output.data + p * to.output.stride, 1);
    for (int p = 0; p < Pixels && to.residual.data != nullptr; ++p) {
      __builtin_prefetch(to.residual.data + p * to.residual.stride);
    }
  }

  /// Adds `length` inputs of each pixel times as many rows of weights, and returns the next row.
  const float* add_run(const float* const (&inputs)[Pixels], int64_t length, const float* weights,
                       Lookahead& ahead) {
    const auto add_row = [&](int64_t k) {
      Vector row[Vectors];
      unrolled<Vectors>([&](int v) { row[v] = load(weights + v * lanes); });
      each([&](int p, int v, Vector& sum) { sum = fused(broadcast(inputs[p][k]), row[v], sum); });
      weights += tile_channels;
    };
    // A core that has only this thread hides the loop's own instructions. One whose other hardware
    // thread is busy, as in most virtual machines, does not.
    int64_t k = 0;
    for (; k + 4 <= length; k += 4) {
      unrolled<4>([&](int i) {
        if (i % Lookahead::rows == 0) ahead.advance();
        add_row(k + i);
      });
    }
    for (; k < length; ++k) add_row(k);
    return weights;
  }

  void finish(const Destination& to) {
    if (to.channels != Vectors * lanes) {
      Vector copies[Pixels * Vectors];  // The sums stay in registers while they have no address.
      each([&](int p, int v, Vector& sum) { copies[p * Vectors + v] = sum; });
      return store_ragged(copies, Pixels, Destination(to));
    }
    if (to.residual.data != nullptr) {
      each([&](int p, int v, Vector& sum) {
        sum = add(sum, load(to.residual.data + p * to.residual.stride + v * lanes));
      });
    }
    to.bounds.apply(sums_);
    each([&](int p, int v, Vector& sum) {
      store(to.output.data + p * to.output.stride + v * lanes, sum);
    });
  }

 private:
  template <typename Visit>
  void each(const Visit& visit) {
    unrolled<Pixels * Vectors>([&](int i) { visit(i / Vectors, i % Vectors, sums_[i]); });
  }

  Vector sums_[Pixels * Vectors];
};

/// `Kernel<pixels, vectors>::run` for the smallest tile that holds these pixels and channels.
template <template <int, int> typename Kernel>
auto tile_kernel(int64_t pixels, int64_t channels) {
  static constexpr auto table = []<int... I>(std::integer_sequence<int, I...>) {
    return std::array{&Kernel<I / tile_vectors + 1, I % tile_vectors + 1>::run...};
  }
  (std::make_integer_sequence<int, tile_pixels * tile_vectors>{});
  return table[(pixels - 1) * tile_vectors + (channels - 1) / lanes];
}

/// Pixels cut into tiles that are as equal as they can be: five pixels keep the FMA units full,
/// and one does not. The first `large` tiles have one pixel more than the rest.
struct EvenTiles {
  explicit EvenTiles(int64_t pixels)
      : count(divide_up(pixels, tile_pixels)), size(pixels / count), large(pixels % count) {}

  int64_t count;
  int64_t size;
  int64_t large;
};

}  // namespace infer::cpu::INFER_ISA
