#include "peak.h"

#include <algorithm>
#include <chrono>

namespace infer::cli {
namespace {

using Lanes4 [[gnu::vector_size(16)]] = float;
using Lanes8 [[gnu::vector_size(32)]] = float;
using Lanes16 [[gnu::vector_size(64)]] = float;

/// Runs `chains` independent chains of multiply-adds in registers, and returns the number of
/// operations. To fill the pipelines, `chains` must be at least a multiply-add's latency times the
/// number of units that execute it.
template <typename Vector, int chains>
[[gnu::always_inline]] inline double multiply_add() {
  constexpr int lanes = sizeof(Vector) / sizeof(float);
  constexpr int rounds = 100'000;
  volatile float opaque = 1e-6F;  // The compiler may neither know the numbers nor drop the work.
  const Vector factor = Vector{} + opaque;
  Vector sums[chains];
  for (Vector& sum : sums) sum = Vector{} + opaque;
  for (int round = 0; round < rounds; ++round) {
#pragma GCC unroll 32
    for (Vector& sum : sums) sum += sum * factor;
  }
  for (const Vector& sum : sums) {
    for (int lane = 0; lane < lanes; ++lane) opaque = sum[lane];
  }
  return 2.0 * lanes * chains * rounds;
}

#if defined(__x86_64__)
[[gnu::target("avx512f")]] double with_avx512() { return multiply_add<Lanes16, 12>(); }
[[gnu::target("avx2,fma")]] double with_avx2() { return multiply_add<Lanes8, 12>(); }

double with_widest_vectors() {
  if (__builtin_cpu_supports("avx512f")) return with_avx512();
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return with_avx2();
  return multiply_add<Lanes4, 12>();
}
#else
double with_widest_vectors() { return multiply_add<Lanes4, 24>(); }
#endif

}  // namespace

double measure_core_peak() {
  using Clock = std::chrono::steady_clock;
  double best = 0;
  for (const auto end = Clock::now() + std::chrono::milliseconds(100); Clock::now() < end;) {
    const auto start = Clock::now();
    const double operations = with_widest_vectors();
    const std::chrono::duration<double, std::nano> elapsed = Clock::now() - start;
    best = std::max(best, operations / elapsed.count());
  }
  return best;
}

}  // namespace infer::cli
