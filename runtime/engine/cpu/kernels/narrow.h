// Between vectors of floats and the elements of quantised maps.
#pragma once

#include <algorithm>
#include <cstring>
#include <numeric>

#include "engine/cpu/kernels/packet.h"

namespace infer::cpu::INFER_ISA {

using Words [[gnu::vector_size(sizeof(Vector))]] = std::int32_t;

inline Words bits_of(Vector x) { return __builtin_bit_cast(Words, x); }
inline Vector from_bits(Words x) { return __builtin_bit_cast(Vector, x); }
inline Vector to_floats(Words x) { return __builtin_convertvector(x, Vector); }

/// The word at any address, in every lane.
inline Vector broadcast_word(const std::byte* from) {
  float word = 0;
  std::memcpy(&word, from, sizeof word);
  return broadcast(word);
}

/// A byte for each lane.
inline Words load_bytes(const std::byte* from) {
#if defined(__AVX512F__)
  return Words(_mm512_cvtepu8_epi32(_mm_loadu_si128(reinterpret_cast<const __m128i*>(from))));
#elif defined(__AVX2__)
  return Words(_mm256_cvtepu8_epi32(_mm_loadl_epi64(reinterpret_cast<const __m128i*>(from))));
#elif defined(__aarch64__)
  const uint8x8_t bytes = vreinterpret_u8_f32(vget_low_f32(broadcast_word(from)));
  return Words(vmovl_u16(vget_low_u16(vmovl_u8(bytes))));
#else
  const auto bytes = __m128i(broadcast_word(from));
  return Words(_mm_unpacklo_epi16(_mm_unpacklo_epi8(bytes, __m128i{}), __m128i{}));
#endif
}

/// Copies less than a vector.
inline void copy_part(std::byte* to, const std::byte* from, int64_t bytes) {
#if defined(__AVX512F__)
  const std::uint64_t mask = ~std::uint64_t{0} >> (64 - bytes);
  _mm512_mask_storeu_epi8(to, mask, _mm512_maskz_loadu_epi8(mask, from));
#else
  std::memcpy(to, from, bytes);
#endif
}

/// Loads only `count` bytes. The remaining lanes are zero.
inline Words load_bytes(const std::byte* from, int64_t count) {
#if defined(__AVX512F__)
  const auto mask = static_cast<std::uint16_t>((1U << count) - 1);
  return Words(_mm512_cvtepu8_epi32(_mm_maskz_loadu_epi8(mask, from)));
#else
  std::byte padded[lanes] = {};
  std::memcpy(padded, from, count);
  return load_bytes(padded);
#endif
}

/// Rounds to even, adds `zero` and saturates. A float below 2^31 is sure to come out right.
inline Words to_bytes(Vector a, Vector b, Vector c, Vector d, int zero) {
  const auto offset = static_cast<std::int16_t>(zero);
#if defined(__AVX512F__)
  const auto halves = [&](Vector x, Vector y) {
    return _mm512_adds_epi16(_mm512_packs_epi32(_mm512_cvtps_epi32(x), _mm512_cvtps_epi32(y)),
                             _mm512_set1_epi16(offset));
  };
  return Words(_mm512_permutexvar_epi32(
      _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15),
      _mm512_packus_epi16(halves(a, b), halves(c, d))));
#elif defined(__AVX2__)
  const auto halves = [&](Vector x, Vector y) {
    return _mm256_adds_epi16(_mm256_packs_epi32(_mm256_cvtps_epi32(x), _mm256_cvtps_epi32(y)),
                             _mm256_set1_epi16(offset));
  };
  return Words(_mm256_permutevar8x32_epi32(_mm256_packus_epi16(halves(a, b), halves(c, d)),
                                           _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7)));
#elif defined(__aarch64__)
  const auto halves = [&](Vector x, Vector y) {
    return vqaddq_s16(vqmovn_high_s32(vqmovn_s32(vcvtnq_s32_f32(x)), vcvtnq_s32_f32(y)),
                      vdupq_n_s16(offset));
  };
  return Words(vqmovun_high_s16(vqmovun_s16(halves(a, b)), halves(c, d)));
#else
  const auto halves = [&](Vector x, Vector y) {
    return _mm_adds_epi16(_mm_packs_epi32(_mm_cvtps_epi32(x), _mm_cvtps_epi32(y)),
                          _mm_set1_epi16(offset));
  };
  return Words(_mm_packus_epi16(halves(a, b), halves(c, d)));
#endif
}

/// As many of `values` from `first` on as fill a vector when they are `Kind`s.
template <Element Kind, int Count>
Words narrowed(const Vector (&values)[Count], int first, int zero) {
  const auto at = [&](int i) { return values[std::min(first + i, Count - 1)]; };
  if constexpr (Kind == Element::byte) return to_bytes(at(0), at(1), at(2), at(3), zero);
  return bits_of(Kind == Element::level ? nearest_integer(at(0)) : at(0));
}

/// Extracts some lanes, from `first` on. Copying from the vector's address instead would go through
/// the stack.
template <int... Lane>
void store_words(std::byte* to, Words words, int first, std::integer_sequence<int, Lane...>) {
  if constexpr (sizeof...(Lane) == lanes) {
    store(reinterpret_cast<float*>(to), from_bits(words));
  } else {
    // GCC drops the attribute from an alias in a template.
    typedef std::int32_t Part __attribute__((vector_size(sizeof...(Lane) * word_bytes)));
    const Part part{words[first + Lane]...};
    std::memcpy(to, &part, sizeof part);
  }
}

/// Stores pixels of `Vectors` vectors each as `Kind`s.
template <Element Kind, int Vectors, int Count>
void store_pixels(const Vector (&values)[Count], Target to, int zero) {
  constexpr int group = in_a_word(Kind);
  constexpr int run = std::gcd(Vectors, group);  // Neighbours both in a register and in memory.
  constexpr int64_t bytes = lanes * size_of(Kind);
  unrolled<divide_up(Count, group)>([&](int g) {
    const Words packed = narrowed<Kind>(values, g * group, zero);
    unrolled<group / run>([&](int piece) {
      const int i = g * group + piece * run;
      if (i >= Count) return;
      constexpr int words = bytes * run / word_bytes;
      store_words(to.data + i / Vectors * to.stride + i % Vectors * bytes, packed, piece * words,
                  std::make_integer_sequence<int, words>{});
    });
  });
}

/// Calls `visit.operator()<element>()`, for one of `Kinds` or else for floats.
template <Element... Kinds, typename Visit>
void with_element([[maybe_unused]] Element element, const Visit& visit) {
  if (!((element == Kinds && (visit.template operator()<Kinds>(), true)) || ...)) {
    visit.template operator()<Element::float32>();
  }
}

/// Stores the first `count` lanes.
template <Element Kind>
void store_some(std::byte* to, Vector value, int64_t count, int zero) {
  const Words packed = narrowed<Kind>({value}, 0, zero);
  if constexpr (size_of(Kind) == word_bytes) {
    store_part(reinterpret_cast<float*>(to), from_bits(packed), count);
  } else {
    copy_part(to, reinterpret_cast<const std::byte*>(&packed), count * size_of(Kind));
  }
}

}  // namespace infer::cpu::INFER_ISA
