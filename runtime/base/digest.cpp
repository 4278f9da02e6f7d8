#include "base/digest.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "base/os/processor.h"

#if defined(__x86_64__)
#include <immintrin.h>
#else
#include <arm_neon.h>
#endif

namespace infer {
namespace {

using Word = std::uint32_t;

/// SHA-256's constants: the first 32 bits after the point of the square or cube roots of the
/// primes.
template <std::size_t count>
constexpr std::array<Word, count> roots_of_primes(int degree) {
  std::array<Word, count> words{};
  for (int prime = 2, found = 0; std::cmp_less(found, count); ++prime) {
    int divisor = 2;
    while (prime % divisor != 0) ++divisor;
    if (divisor < prime) continue;
    double root = prime;
    for (int step = 0; step < 64; ++step)
      root = ((degree - 1) * root + prime / (degree == 2 ? root : root * root)) / degree;
    words[found++] = static_cast<Word>(static_cast<std::uint64_t>(root * 0x1p32));
  }
  return words;
}

constexpr auto round_constants = roots_of_primes<64>(3);

template <std::size_t count>
std::array<Word, count> big_endian_words(std::span<const std::byte> block) {
  std::array<Word, count> words;
  std::memcpy(words.data(), block.data(), 64);
  for (Word& word : std::span(words).first(16)) word = __builtin_bswap32(word);
  return words;
}

void compress_sha1(Digest::State& state, std::span<const std::byte> blocks) {
  for (; !blocks.empty(); blocks = blocks.subspan(64)) {
    auto w = big_endian_words<80>(blocks);
    Digest::State v = state;
    for (int t = 0; t < 80; ++t) {
      if (t >= 16) w[t] = std::rotl(w[t - 3] ^ w[t - 8] ^ w[t - 14] ^ w[t - 16], 1);
      const Word parity = v[1] ^ v[2] ^ v[3];
      const Word mixed = t < 20   ? ((v[1] & v[2]) ^ (~v[1] & v[3])) + 0x5A827999
                         : t < 40 ? parity + 0x6ED9EBA1
                         : t < 60 ? ((v[1] & v[2]) ^ (v[1] & v[3]) ^ (v[2] & v[3])) + 0x8F1BBCDC
                                  : parity + 0xCA62C1D6;
      v = {std::rotl(v[0], 5) + mixed + v[4] + w[t], v[0], std::rotl(v[1], 30), v[2], v[3]};
    }
    for (int i = 0; i < 5; ++i) state[i] += v[i];
  }
}

void compress_sha256(Digest::State& state, std::span<const std::byte> blocks) {
  using std::rotr;
  for (; !blocks.empty(); blocks = blocks.subspan(64)) {
    auto w = big_endian_words<64>(blocks);
    auto [a, b, c, d, e, f, g, h] = state;
#pragma GCC unroll 64
    for (int t = 0; t < 64; ++t) {
      if (t >= 16) {
        w[t] = w[t - 16] + (rotr(w[t - 15], 7) ^ rotr(w[t - 15], 18) ^ (w[t - 15] >> 3U)) +
               w[t - 7] + (rotr(w[t - 2], 17) ^ rotr(w[t - 2], 19) ^ (w[t - 2] >> 10U));
      }
      const Word first = h + (rotr(e, 6) ^ rotr(e, 11) ^ rotr(e, 25)) + (g ^ (e & (f ^ g))) +
                         round_constants[t] + w[t];
      const Word second = (rotr(a, 2) ^ rotr(a, 13) ^ rotr(a, 22)) + (b ^ ((a ^ b) & (b ^ c)));
      h = std::exchange(g, std::exchange(f, std::exchange(e, d + first)));
      d = std::exchange(c, std::exchange(b, std::exchange(a, first + second)));
    }
    std::ranges::transform(state, Digest::State{a, b, c, d, e, f, g, h}, state.begin(),
                           std::plus{});
  }
}

// Each step does four rounds. `w` holds the latest 16 words of the message's schedule.
#if defined(__x86_64__)

[[gnu::target("sha,ssse3")]] void compress_sha256_natively(Digest::State& state,
                                                           std::span<const std::byte> blocks) {
  // The instructions want the working variables as (f, e, b, a) and (h, g, d, c).
  using Halves = std::array<Word, 4>;
  const auto [a, b, c, d, e, f, g, h] = state;
  auto feba = std::bit_cast<__m128i>(Halves{f, e, b, a});
  auto hgdc = std::bit_cast<__m128i>(Halves{h, g, d, c});
  const __m128i byte_swap = _mm_setr_epi8(3, 2, 1, 0, 7, 6, 5, 4, 11, 10, 9, 8, 15, 14, 13, 12);
  for (; !blocks.empty(); blocks = blocks.subspan(64)) {
    const __m128i before[] = {feba, hgdc};
    __m128i w[4];
#pragma GCC unroll 16
    for (std::size_t i = 0; i < 16; ++i) {
      __m128i& next = w[i % 4];
      if (i < 4) {
        next = _mm_shuffle_epi8(_mm_loadu_si128(reinterpret_cast<const __m128i*>(&blocks[16 * i])),
                                byte_swap);
      } else {
        const __m128i seven_back = _mm_alignr_epi8(w[(i + 3) % 4], w[(i + 2) % 4], 4);
        next = _mm_sha256msg2_epu32(
            _mm_add_epi32(_mm_sha256msg1_epu32(next, w[(i + 1) % 4]), seven_back), w[(i + 3) % 4]);
      }
      const __m128i sums = _mm_add_epi32(
          next, _mm_loadu_si128(reinterpret_cast<const __m128i*>(&round_constants[4 * i])));
      hgdc = _mm_sha256rnds2_epu32(hgdc, feba, sums);
      feba = _mm_sha256rnds2_epu32(feba, hgdc, _mm_unpackhi_epi64(sums, sums));
    }
    feba = _mm_add_epi32(feba, before[0]);
    hgdc = _mm_add_epi32(hgdc, before[1]);
  }
  const auto low = std::bit_cast<Halves>(feba);
  const auto high = std::bit_cast<Halves>(hgdc);
  state = {low[3], low[2], high[3], high[2], low[1], low[0], high[1], high[0]};
}

#else

[[gnu::target("+crypto")]] void compress_sha256_natively(Digest::State& state,
                                                         std::span<const std::byte> blocks) {
  for (; !blocks.empty(); blocks = blocks.subspan(64)) {
    uint32x4_t abcd = vld1q_u32(state.data());
    uint32x4_t efgh = vld1q_u32(&state[4]);
    uint32x4x4_t w = vld1q_u32_x4(big_endian_words<16>(blocks).data());
#pragma GCC unroll 16
    for (std::size_t i = 0; i < 16; ++i) {
      uint32x4_t& next = w.val[i % 4];
      if (i >= 4)
        next = vsha256su1q_u32(vsha256su0q_u32(next, w.val[(i + 1) % 4]), w.val[(i + 2) % 4],
                               w.val[(i + 3) % 4]);
      const uint32x4_t sums = vaddq_u32(next, vld1q_u32(&round_constants[4 * i]));
      const uint32x4_t earlier = std::exchange(abcd, vsha256hq_u32(abcd, efgh, sums));
      efgh = vsha256h2q_u32(efgh, earlier, sums);
    }
    vst1q_u32(state.data(), vaddq_u32(abcd, vld1q_u32(state.data())));
    vst1q_u32(&state[4], vaddq_u32(efgh, vld1q_u32(&state[4])));
  }
}

#endif

}  // namespace

Digest Digest::sha256(bool is_accelerated) {
  static const bool has_instructions = has(Feature::sha256);
  constexpr State start = roots_of_primes<8>(2);
  return {is_accelerated && has_instructions ? compress_sha256_natively : compress_sha256, start,
          8};
}

Digest Digest::sha1() {
  return {compress_sha1, {0x67452301, 0xEFCDAB89, 0x98BADCFE, 0x10325476, 0xC3D2E1F0}, 5};
}

void Digest::add(std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const std::size_t held = length_ % 64;
    const bool takes_blocks = held == 0 && bytes.size() >= 64;
    const auto part =
        bytes.first(takes_blocks ? bytes.size() / 64 * 64 : std::min(bytes.size(), 64 - held));
    if (!takes_blocks) std::ranges::copy(part, block_.begin() + held);
    length_ += part.size();
    if (length_ % 64 == 0) compress_(state_, takes_blocks ? part : block_);
    bytes = bytes.subspan(part.size());
  }
}

void Digest::add_file(const std::filesystem::path& path) {
  const InputFile file(path);
  std::array<std::byte, std::size_t{1} << 16U> chunk{};
  while (const std::size_t count = file.read(chunk)) add(std::span(chunk).first(count));
}

std::string Digest::text() const {
  Digest padded = *this;
  constexpr std::array<std::byte, 64> padding{std::byte{0x80}};
  padded.add(std::span(padding).first(64 - (length_ + 8) % 64));
  const std::uint64_t bits = __builtin_bswap64(8 * length_);
  padded.add(std::as_bytes(std::span(&bits, 1)));
  std::string digits;
  for (const Word word : std::span(padded.state_).first(words_))
    digits += fmt::format("{:08x}", word);
  return digits;
}

std::string sha256_of(std::span<const std::byte> bytes) {
  Digest hash = Digest::sha256();
  hash.add(bytes);
  return hash.text();
}

std::string sha256_of(const std::filesystem::path& file) {
  Digest hash = Digest::sha256();
  hash.add_file(file);
  return hash.text();
}

}  // namespace infer
