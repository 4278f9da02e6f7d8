// The way from a tile of sums in registers to the output.
#pragma once

#include "engine/cpu/kernels/narrow.h"

namespace infer::cpu::INFER_ISA {

/// Where a tile's results go: `channels` channels of the output and the residual, from one pixel
/// on. It is the part of an Epilogue that a kernel keeps in registers and moves from tile to tile.
struct Destination {
  Destination(const Epilogue& whole, int64_t first_pixel, int64_t first_channel, int64_t count)
      : epilogue(&whole),
        output(whole.output.from(first_pixel, first_channel)),
        residual(whole.residual.from(first_pixel, first_channel)),
        first(first_channel),
        channels(count),
        bounds(whole.activation),
        in_registers(count % lanes == 0 &&
                     (output.element == Element::float32 || Bounds::is_all_of(whole.activation))) {}

  void skip(int64_t pixels) {
    if (residual.data != nullptr) residual.data += pixels * residual.stride;
    output.data += pixels * output.stride;
  }

  [[nodiscard]] Destination from(int64_t pixel, int64_t channel) const {
    Destination moved = *this;
    moved.output.data += pixel * output.stride + channel * size_of(output.element);
    moved.residual = residual.from(pixel, channel);
    moved.first += channel;
    return moved;
  }

  const Epilogue* epilogue;
  Target output;
  Source residual;
  int64_t first;  ///< The first channel, counted as the epilogue counts.
  int64_t channels;
  Bounds bounds;
  bool in_registers;  ///< Whether finish() can do without finish_slowly().
};

/// Applies the batch norm to `Vectors` vectors of each pixel, which start at the epilogue's
/// `channel`.
template <int Vectors, int Count>
void apply_norm(Vector (&values)[Count], const BatchNorm& norm, int64_t channel) {
  if (norm.scales == nullptr) return;
  const Vector low = broadcast(norm.lowest);
  const Vector high = broadcast(norm.lowest + 255);
  unrolled<Count>([&](int i) {
    const float* scale = norm.scales + channel + i % Vectors * lanes;
    values[i] = fused(nearest_integer(bounded(values[i], low, high)), load(scale),
                      load(scale + norm.to_shift));
  });
}

/// Requantises and adds the residual, for `Vectors` vectors of each pixel. `residual(element, p,
/// v)` loads vector `v` of pixel `p`, stored as the type of `element`.
template <bool Quantized, int Vectors, int Count, typename Residual>
void add_residual(Vector (&values)[Count], const Destination& to, const Residual& residual) {
  const auto each = [&](const auto& change) {
    unrolled<Count>([&](int i) { values[i] = change(values[i], i / Vectors, i % Vectors); });
  };
  if constexpr (!Quantized) {
    if (to.residual.data == nullptr) return;
    each([&](Vector x, int p, int v) { return add(x, residual(0.0F, p, v)); });
  } else {
    const Requantization& levels = to.epilogue->requantization;
    if (!levels.rounds && to.residual.data == nullptr) return;
    if (levels.rounds) {
      each([low = broadcast(levels.lowest), high = broadcast(levels.highest)](Vector x, int, int) {
        return nearest_integer(bounded(x, low, high));
      });
    }
    each([step = broadcast(levels.step), offset = broadcast(levels.offset)](Vector x, int, int) {
      return fused(x, step, offset);
    });
    if (to.residual.data == nullptr) return;
    const auto add_as = [&](auto element) {
      each([&, step = broadcast(levels.residual_step)](Vector x, int p, int v) {
        return fused(residual(element, p, v), step, x);
      });
    };
    to.residual.element == Element::byte ? add_as(std::byte{}) : add_as(0.0F);
  }
}

/// Finishes any tile, through memory: one whose channels end inside a vector, or whose activation
/// must come before its output is narrowed.
void finish_slowly(Vector* values, int64_t pixels, const Destination& to);

/// Takes pixels of `Vectors` vectors each through the epilogue, and stores them. The output's
/// element is float or one of `Kinds`. If `Kinds` is empty, the residual is floats too and nothing
/// is requantised. For an output of floats, any activation but a clip is left to
/// finish_activation().
template <int Vectors, Element... Kinds, int Count>
void finish(Vector (&values)[Count], const Destination& to) {
  if (!to.in_registers) {
    Vector copies[Count];  // The sums stay in registers while they have no address.
    unrolled<Count>([&](int i) { copies[i] = values[i]; });
    return finish_slowly(copies, Count / Vectors, Destination(to));
  }
  if constexpr (sizeof...(Kinds) > 0) apply_norm<Vectors>(values, to.epilogue->norm, to.first);
  add_residual<(sizeof...(Kinds) > 0), Vectors>(values, to, [&]<typename T>(T, int p, int v) {
    const std::byte* from = to.residual.data + p * to.residual.stride + v * lanes * sizeof(T);
    return sizeof(T) == 1 ? to_floats(load_bytes(from))
                          : load(reinterpret_cast<const float*>(from));
  });
  to.bounds.apply(values);
  with_element<Kinds...>(to.output.element, [&]<Element Kind>() {
    store_pixels<Kind, Vectors>(values, to.output, to.epilogue->requantization.zero);
  });
}

}  // namespace infer::cpu::INFER_ISA
