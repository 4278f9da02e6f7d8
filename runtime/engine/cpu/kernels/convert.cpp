// Element-wise work that feeds the products: changes of type and of scale, tables and gates.
#include "engine/cpu/kernels/narrow.h"

namespace infer::cpu::INFER_ISA {
namespace {

/// Stores `function(x)` as a `To` for each `x` of a run of `From`s.
template <Element From, Element To, typename Function>
void convert_run(int64_t count, const std::byte* from, std::byte* to, int zero,
                 const Function& function) {
  constexpr int vectors = 4;
  const auto read = [&](int64_t i, int64_t some) {
    if constexpr (From == Element::byte) {
      return function(to_floats(some == lanes ? load_bytes(from + i) : load_bytes(from + i, some)));
    } else {
      const float* floats = reinterpret_cast<const float*>(from) + i;
      return function(some == lanes ? load(floats) : load_part(floats, some));
    }
  };
  int64_t i = 0;
  for (; i + vectors * lanes <= count; i += vectors * lanes) {
    Vector values[vectors];
    unrolled<vectors>([&](int v) { values[v] = read(i + v * lanes, lanes); });
    store_pixels<To, vectors>(values, {to + i * size_of(To)}, zero);
  }
  for (; i + lanes <= count; i += lanes) {
    store_pixels<To, 1>({read(i, lanes)}, {to + i * size_of(To)}, zero);
  }
  if (i < count) store_some<To>(to + i * size_of(To), read(i, count - i), count - i, zero);
}

}  // namespace

[[INFER_FLATTEN]] void convert(int64_t pixels, int64_t channels, Source from, Target to,
                               Quantization quantization) {
  if (from.stride == channels * size_of(from.element) &&
      to.stride == channels * size_of(to.element)) {
    channels *= std::exchange(pixels, 1);
  }
  const Vector zero = broadcast(static_cast<float>(quantization.zero));
  const Vector scale = broadcast(to.element == Element::level ? 1 : quantization.scale);
  const Vector highest = broadcast(255);
  for (; pixels > 0; --pixels, from.data += from.stride, to.data += to.stride) {
    if (from.element == to.element) {
      std::memcpy(to.data, from.data, channels * size_of(to.element));
    } else if (from.element == Element::byte) {
      convert_run<Element::byte, Element::float32>(channels, from.data, to.data, 0, [=](Vector x) {
        return multiply(subtract(x, zero), scale);
      });
    } else {
      // A division, as in ONNX. A reciprocal could send every pixel of one colour the other way.
      convert_run<Element::float32, Element::byte>(
          channels, from.data, to.data, quantization.zero,
          [=](Vector x) { return at_most(divide(x, scale), highest); });
    }
  }
}

// The zero points' terms are whole numbers, which floats subtract exactly up to 2^24.
[[INFER_FLATTEN]] void rescale(const Rescaling& shared, const Epilogue& epilogue) {
  const Rescaling work = shared;  // Stores may alias anything, and would force a reread.
  const Bounds bounds(epilogue.activation);
  const Vector less_zero = broadcast(static_cast<float>(-work.quantization.zero));
  const Vector scale = broadcast(work.quantization.scale);
  for (int64_t pixel = 0; pixel < work.pixels; ++pixel) {
    const auto* bytes = reinterpret_cast<const std::uint8_t*>(work.input.from(pixel).data);
    int levels = static_cast<int>(-work.depth * work.quantization.zero);
    for (int64_t i = 0; i < work.depth; ++i) levels += bytes[i];
    const Vector less_levels = broadcast(static_cast<float>(-levels));
    auto* output = reinterpret_cast<float*>(epilogue.output.from(pixel).data);
    const auto* residual = reinterpret_cast<const float*>(epilogue.residual.from(pixel).data);
    for_each_vector(work.channels, [&](auto at) {
      Vector x = fused(less_zero, at.load(work.weight_sums), at.load(output));
      x = fused(less_levels, at.load(work.weight_zeros), x);
      x = fused(x, multiply(scale, at.load(work.weight_scales)), at.load(work.biases));
      Vector one[] = {residual != nullptr ? add(x, at.load(residual)) : x};
      bounds.apply(one);
      at.store(output, one[0]);
    });
  }
  finish_activation(epilogue.activation, work.pixels, work.channels, epilogue.output);
}

void look_up(int64_t count, const std::uint8_t* table, const std::uint8_t* input,
             std::uint8_t* output) {
  int64_t i = 0;
#if defined(__AVX512F__)
  // The table is 128 pairs of bytes in four registers. A byte picks a pair, and then a half of it.
  __m512i quarters[4];
  unrolled<4>([&](int64_t q) { quarters[q] = _mm512_loadu_si512(table + 64 * q); });
  for (; i + 32 <= count; i += 32) {
    const __m512i bytes = _mm512_cvtepu8_epi16(_mm256_loadu_epi8(input + i));
    const auto has = [&](short bit) {
      return _mm512_test_epi16_mask(bytes, _mm512_set1_epi16(bit));
    };
    const __m512i index = _mm512_srli_epi16(bytes, 1);
    const __m512i pairs = _mm512_mask_blend_epi16(
        has(128), _mm512_permutex2var_epi16(quarters[0], index, quarters[1]),
        _mm512_permutex2var_epi16(quarters[2], index, quarters[3]));
    _mm256_storeu_epi8(output + i,
                       _mm512_cvtepi16_epi8(_mm512_mask_srli_epi16(pairs, has(1), pairs, 8)));
  }
#endif
  for (; i < count; ++i) output[i] = table[input[i]];
}

void scale(int64_t pixels, int64_t channels, const float* input, const float* factors,
           float* output) {
  for (; pixels > 0; --pixels, input += channels, output += channels) {
    int64_t i = 0;
    for (; i + lanes <= channels; i += lanes) {
      store(output + i, multiply(load(input + i), load(factors + i)));
    }
    for (; i < channels; ++i) output[i] = input[i] * factors[i];
  }
}

}  // namespace infer::cpu::INFER_ISA
