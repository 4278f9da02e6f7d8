#include <gmock/gmock.h>

#include <limits>
#include <thread>

#include "base/worker_pool.h"
#include "support/workers.h"

namespace infer::test {
namespace {

bool keeps_denormals() {
  volatile float smallest = std::numeric_limits<float>::min();
  volatile float half = smallest / 2;
  return half > 0;
}

TEST(WorkerPool, VisitsEachIndexOnceAndShowsItsWritesToTheNextLoop) {
  WorkerPool pool(4);
  Team team(pool);
  std::vector<int> visits(97);
  for (int count = 0; count <= 97; ++count) {
    team.for_each(count, [&](int64_t index, int /*worker*/) { ++visits[index]; });
  }
  for (int index = 0; index < 97; ++index) EXPECT_EQ(visits[index], 97 - index);
}

TEST(WorkerPool, ASecondTeamWorksAlone) {
  WorkerPool pool(3);
  const Team first(pool);
  std::vector<std::thread::id> threads;
  Team(pool).for_each(50, [&](int64_t, int) { threads.push_back(std::this_thread::get_id()); });
  EXPECT_EQ(threads, std::vector(50, std::this_thread::get_id()));
}

TEST(WorkerPool, FlushesDenormalsInEveryWorkerAndRestoresTheCallers) {
  WorkerPool pool(3);
  std::vector<int> kept(3, -1);
  on_every_worker(pool, [&](int worker) { kept[worker] = keeps_denormals() ? 1 : 0; });
  EXPECT_THAT(kept, testing::Each(0));
  EXPECT_TRUE(keeps_denormals());
}

}  // namespace
}  // namespace infer::test
