#include "ordered_map.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <numeric>
#include <stdexcept>

namespace infer::cli {
namespace {

auto count_to(int end, int& given) {
  return [end, &given] { return given < end ? std::optional(given++) : std::nullopt; };
}

TEST(OrderedMap, EmitsEveryResultInOrder) {
  for (const int workers : {1, 2, 7}) {
    for (const int items : {0, 1, 1000}) {
      int given = 0;
      std::vector<std::atomic<bool>> busy(workers);
      std::vector<int> emitted;
      const auto work = [&](int item, int worker) {
        EXPECT_FALSE(busy.at(worker).exchange(true));
        if (item % 7 == 0) std::this_thread::yield();
        busy.at(worker) = false;
        return item;
      };
      ordered_map(workers, count_to(items, given), work, [&](int i) { emitted.push_back(i); });
      std::vector<int> expected(items);
      std::iota(expected.begin(), expected.end(), 0);
      EXPECT_EQ(emitted, expected);
    }
  }
}

TEST(OrderedMap, ASlowItemHoldsBackSixteenResultsAWorker) {
  constexpr int workers = 3;
  constexpr int bound = 16 * workers;
  std::atomic<int> finished = 0;
  int given = 0;
  int most_ahead = 0;
  const auto work = [&](int item, int /*worker*/) {
    while (item == 0 && finished < bound - 1) std::this_thread::yield();
    ++finished;
    return item;
  };
  ordered_map(workers, count_to(500, given), work,
              [&](int item) { most_ahead = std::max(most_ahead, given - item); });
  EXPECT_EQ(most_ahead, bound);
}

TEST(OrderedMap, AnExceptionStopsTheWorkAndIsThrownOn) {
  for (const bool in_work : {false, true}) {
    int given = 0;
    const auto work = [&](int item, int /*worker*/) {
      if (in_work && item == 20) throw std::range_error("work");
      return item;
    };
    const auto emit = [](int item) {
      EXPECT_LE(item, 20);
      if (item == 20) throw std::range_error("emit");
    };
    EXPECT_THROW(ordered_map(4, count_to(100'000, given), work, emit), std::range_error);
    EXPECT_LE(given, 20 + 16 * 4);
  }
}

}  // namespace
}  // namespace infer::cli
