// Threads that share the terms of one result.
#pragma once

#include "engine/cuda/kernels/pack.h"

namespace infer::cuda {

#ifdef __CUDA_ARCH__
inline constexpr bool on_device = true;
#else
inline constexpr bool on_device = false;
#endif

/// A thread's place in its team. On a host, the first member does the work of all.
struct Seat {
  int task;
  int member;
  int members;
  int lanes;
  bool is_real;  ///< False if it only fills a warp. It then repeats the last task, and writes
                 ///< nothing.

  [[nodiscard]] INFER_KERNEL bool leads() const { return is_real && member == 0; }
  /// On a GPU no thread is: each must come to every shuffle and barrier.
  [[nodiscard]] INFER_KERNEL bool is_idle() const { return !on_device && !leads(); }
};

/// Each task has `members` threads. Those of `lanes` neighbouring tasks alternate, so that a warp
/// reads neighbouring addresses when neighbouring tasks do. Both are powers of two.
struct Team {
  static constexpr int most_threads = 512;

  int tasks;
  int lanes;
  int members;

  /// `run_bytes` is how much a task reads before its neighbour's input begins: a pack at least.
  static Team of(int tasks, int terms, long run_bytes) {
    constexpr long sector_bytes = 32;
    // A whole cache line if that leaves enough blocks. Memory moves no less than a sector.
    const long bytes = tasks >= 4096 ? 4 * sector_bytes : sector_bytes;
    Team team{tasks, 1, 1};
    while (team.lanes * run_bytes < bytes && team.lanes < warp_size && team.lanes < tasks) {
      team.lanes *= 2;
    }
    while (terms > 4 * team.members && team.size() < most_threads &&
           (team.size() < warp_size || long{tasks} * team.members < busy_threads)) {
      team.members *= 2;
    }
    return team;
  }

  /// The threads that exchange their parts. More than a warp must be a block of their own.
  [[nodiscard]] INFER_KERNEL int size() const { return lanes * members; }

  [[nodiscard]] long threads() const {
    const long needed = (long{tasks} + lanes - 1) / lanes * size();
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
/// Gives every member the merger of all members' packs.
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
  __syncthreads();  // The last exchange may still be read.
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
