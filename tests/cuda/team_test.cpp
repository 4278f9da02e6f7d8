// Teams: which addresses a warp reads together, and their device code on threads of the host.
#include <gtest/gtest.h>

#include <array>
#include <barrier>
#include <deque>
#include <set>
#include <thread>

#include "engine/cuda/kernels/pack.h"

// NOLINTBEGIN(readability-identifier-naming,bugprone-reserved-identifier)
namespace {

struct Block {
  explicit Block(int threads) : all(threads), offered(threads) {
    for (int warp = 0; warp < threads / 32; ++warp) warps.emplace_back(32);
  }

  std::barrier<> all;
  std::deque<std::barrier<>> warps;
  std::vector<float> offered;
};

Block* block = nullptr;
thread_local struct { int x; } threadIdx;

void __syncthreads() { block->all.arrive_and_wait(); }

float __shfl_xor_sync(unsigned /*mask*/, float value, int distance) {
  block->offered[threadIdx.x] = value;
  block->warps[threadIdx.x / 32].arrive_and_wait();
  const float other = block->offered[threadIdx.x ^ distance];
  block->warps[threadIdx.x / 32].arrive_and_wait();
  return other;
}

}  // namespace

// No other file of this program includes team.h.
#undef __shared__
#define __shared__ static
#define __CUDA_ARCH__ 900
#include "engine/cuda/kernels/team.h"
// NOLINTEND(readability-identifier-naming,bugprone-reserved-identifier)

namespace infer::test {
namespace {

using cuda::Seat;
using cuda::Team;

// Memory moves in sectors of 32 bytes.
TEST(Team, AWarpReadsWholeSectorsOfAGlobalPoolOrAnInstanceNorm) {
  for (const int run_bytes : {2, 4, 16}) {
    for (const auto& [batch, pixels, pixel_bytes] :
         {std::tuple{1, 112 * 112, 64}, {1, 49, 2560}, {64, 49, 4096}, {64, 56 * 56, 192}}) {
      const int per_pixel = pixel_bytes / run_bytes;
      const Team team = Team::of(batch * per_pixel, pixels, run_bytes);
      std::set<int> sectors;
      for (int thread = 0; thread < cuda::warp_size; ++thread) {
        const Seat seat = team.seat(thread);
        sectors.insert((seat.member * pixel_bytes + seat.task * run_bytes) / 32);
      }
      EXPECT_EQ(std::ssize(sectors), run_bytes) << pixels << " pixels of " << pixel_bytes;
    }
  }
}

TEST(Team, AFewLongSumsGetWholeBlocksAndManyShortOnesNoMoreThreadsThanTerms) {
  EXPECT_EQ(Team::of(4, 112 * 112, 16).size(), Team::most_threads);
  EXPECT_LT(Team::of(1 << 27, 5, 20).threads(), 5L << 27);
}

TEST(Team, EverySeatIsTakenOnce) {
  for (const int tasks : {1, 5, 33, 100}) {
    for (const int terms : {1, 9, 5000}) {
      const Team team = Team::of(tasks, terms, 4);
      std::multiset<std::pair<int, int>> seats;
      for (int thread = 0; thread < team.threads(); ++thread) {
        if (const Seat seat = team.seat(thread); seat.is_real)
          seats.emplace(seat.task, seat.member);
      }
      EXPECT_EQ(std::ssize(seats), tasks * team.members);
      EXPECT_EQ(std::set(seats.begin(), seats.end()).size(), seats.size());
    }
  }
}

/// Term `i` of a task is `i + 1000 * task + lane`, so each sum is exact and its own.
template <int N>
void expect_every_member_gets_its_tasks_results(const Team& team) {
  constexpr int terms = 100;
  using Pack = cuda::Pack<N>;
  const int threads = std::max(team.size(), cuda::warp_size);
  for (int first = 0; first < team.threads(); first += threads) {
    Block own(threads);
    block = &own;
    std::vector<std::jthread> running;
    running.reserve(threads);
    for (int x = 0; x < threads; ++x) {
      running.emplace_back([&, x] {
        threadIdx.x = x;
        const Seat seat = team.seat(first + x);
        const auto get = [&](int i, bool /*wanted*/) { return i + 1000 * seat.task; };
        const auto term = [](int value) {
          return Pack::of([&](int lane) { return static_cast<float>(value + lane); });
        };
        const Pack sums = cuda::fold<cuda::Sum>(seat, terms, get, term);
        const Pack largest = cuda::fold<cuda::Largest>(seat, terms, get, term);
        for (int lane = 0; lane < N; ++lane) {
          EXPECT_EQ(sums.lanes[lane], terms * (1000 * seat.task + lane) + terms * (terms - 1) / 2);
          EXPECT_EQ(largest.lanes[lane], 1000 * seat.task + lane + terms - 1);
        }
      });
    }
  }
}

TEST(Team, ShufflesAndSharedMemoryGiveEveryMemberItsTasksResults) {
  for (const Team& team :
       {Team{3, 1, 1}, {5, 1, 8}, {5, 2, 16}, {3, 1, 64}, {3, 2, 256}, {9, 8, 64}}) {
    expect_every_member_gets_its_tasks_results<2>(team);
  }
  expect_every_member_gets_its_tasks_results<1>({20, 32, 16});
}

}  // namespace
}  // namespace infer::test
