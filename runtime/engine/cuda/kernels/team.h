// Threads that share the terms of one result.
#pragma once

#include "engine/cuda/kernels/pack.h"

namespace infer::cuda {

#ifdef __CUDA_ARCH__
inline constexpr bool on_device = true;
#else
inline constexpr bool on_device = false;
#endif

/// A thread's place in its Team. In a host build, the first member does the work of all.
struct Seat {
  int task;
  int member;
  int members;
  int lanes;

  /// False for a thread that only pads a warp. It repeats the last task, and writes nothing.
  bool is_real;

  [[nodiscard]] INFER_KERNEL bool leads() const { return is_real && member == 0; }
  /// No thread is idle on a GPU, where each must reach every shuffle and barrier.
  [[nodiscard]] INFER_KERNEL bool is_idle() const { return !on_device && !leads(); }
};

/// Divides `tasks` reductions among threads, with `members` threads for each task.
///
/// The threads of `lanes` neighbouring tasks are interleaved, so that a warp reads neighbouring
/// addresses when neighbouring tasks do: the lane varies fastest, then the member. Both `members`
/// and `lanes` are powers of two.
struct Team {
  static constexpr int most_threads = 512;

  int tasks;
  int lanes;
  int members;

  /// `run_bytes` is how much a task reads before the next task's input begins: at least one pack.
  static Team of(int tasks, int terms, std::int64_t run_bytes) {
    constexpr std::int64_t sector_bytes = 32;
    // Read whole cache lines if that leaves enough blocks. Otherwise sectors, the smallest
    // transfer.
    const std::int64_t bytes = tasks >= 4096 ? 4 * sector_bytes : sector_bytes;
    Team team{tasks, 1, 1};
    while (team.lanes * run_bytes < bytes && team.lanes < warp_size && team.lanes < tasks) {
      team.lanes *= 2;
    }
    while (terms > 4 * team.members && team.size() < most_threads &&
           (team.size() < warp_size || std::int64_t{tasks} * team.members < busy_threads)) {
      team.members *= 2;
    }
    return team;
  }

  /// The number of threads that exchange partial results. Above a warp, they need their own block.
  [[nodiscard]] INFER_KERNEL int size() const { return lanes * members; }

  [[nodiscard]] std::int64_t threads() const {
    const std::int64_t needed = (std::int64_t{tasks} + lanes - 1) / lanes * size();
    return (needed + warp_size - 1) / warp_size * warp_size;
  }

  [[nodiscard]] INFER_KERNEL Seat seat(int thread) const {
    const int lane = peel(thread, lanes);
    const int member = peel(thread, members);
    const int task = thread * lanes + lane;
    return {task < tasks ? task : tasks - 1, member, members, lanes, task < tasks};
  }
};

struct Sum {
  static constexpr float neutral = 0;
  INFER_KERNEL float operator()(float a, float b) const { return a + b; }
};

struct Largest {
  static constexpr float neutral = -INFINITY;
  INFER_KERNEL float operator()(float a, float b) const { return larger(a, b); }
};

struct Unpack {
  template <typename T, int N>
  INFER_KERNEL Pack<N> operator()(const Aligned<T, N>& fetched) const {
    return unpack(fetched);
  }
};

/// Calls `use(i, get(i, true))` for this member's share of the `i` below `count`, with `Depth`
/// fetches under way at a time. `get(i, false)` may not touch memory.
template <int Depth, typename Get, typename Use>
INFER_KERNEL void for_share(int member, int members, int count, const Get& get, const Use& use) {
  for (int first = member; first < count; first += Depth * members) {
    decltype(get(0, true)) fetched[Depth];
    INFER_UNROLL
    for (int k = 0; k < Depth; ++k) {
      const bool exists = first + k * members < count;
      fetched[k] = get(exists ? first + k * members : first, exists);
    }
    INFER_UNROLL
    for (int k = 0; k < Depth; ++k) {
      if (first + k * members < count) use(first + k * members, fetched[k]);
    }
  }
}

/// As for_share(), for the whole team.
template <int Depth = 8, typename Get, typename Use>
INFER_KERNEL void share_out(const Seat& seat, int count, const Get& get, const Use& use) {
  if (!seat.is_real) return;
  const int end = on_device ? seat.member + 1 : seat.members;
  for (int member = seat.member; member < end; ++member) {
    for_share<Depth>(member, seat.members, count, get, use);
  }
}

#ifdef __CUDA_ARCH__
/// Merges the packs of all members, and gives every member the result.
template <typename Merge, int N>
INFER_KERNEL Pack<N> exchange(const Seat& seat, Pack<N> pack) {
  const int size = seat.lanes * seat.members;
  for (int distance = seat.lanes; distance < size && distance < warp_size; distance *= 2) {
    pack = pack.map([&](float x) { return Merge{}(x, __shfl_xor_sync(~0U, x, distance)); });
  }
  if (size <= warp_size) return pack;

  constexpr int most_lanes = N > 1 ? 8 : warp_size;  // Eight packs fill a cache line.
  __shared__ float parts[N][Team::most_threads / warp_size * most_lanes];
  const int place = threadIdx.x % warp_size;
  __syncthreads();  // Other threads may still be reading the previous exchange.
  if (place < seat.lanes) {
    INFER_UNROLL
    for (int i = 0; i < N; ++i)
      parts[i][threadIdx.x / warp_size * seat.lanes + place] = pack.lanes[i];
  }
  __syncthreads();
  pack = Pack<N>::all(Merge::neutral);
  for (int warp = 0; warp < size / warp_size; ++warp) {
    const int other = warp * seat.lanes + (place & (seat.lanes - 1));
    pack = pack.zip(Pack<N>::of([&](int i) { return parts[i][other]; }), Merge{});
  }
  return pack;
}
#endif

/// Merges the packs `term(get(i, true))` for each `i` below `count`. Every member gets the result.
template <typename Merge, int Depth = 8, typename Get, typename Term>
INFER_KERNEL auto fold(const Seat& seat, int count, const Get& get, const Term& term) {
  using Result = decltype(term(get(0, true)));
  const auto part = [&](int member) {
    Result merged = Result::all(Merge::neutral);
    for_share<Depth>(member, seat.members, count, get, [&](int /*i*/, const auto& fetched) {
      merged = merged.zip(term(fetched), Merge{});
    });
    return merged;
  };
#ifdef __CUDA_ARCH__
  return exchange<Merge>(seat, part(seat.member));
#else
  Result total = part(0);
  for (int member = 1; member < seat.members; ++member) total = total.zip(part(member), Merge{});
  return total;
#endif
}

}  // namespace infer::cuda
