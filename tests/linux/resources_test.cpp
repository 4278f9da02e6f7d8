#include <gmock/gmock.h>
#include <sched.h>

#include <fstream>
#include <limits>
#include <string>
#include <thread>

#include "base/os/linux/cgroup.h"
#include "infer/model.h"
#include "support/scratch_folder.h"
#include "support/workers.h"

namespace infer::test {
namespace {

TEST(WorkerPool, WorkersSleepBetweenRuns) {
  WorkerPool pool(2);
  std::filesystem::path task;
  on_every_worker(pool, [&](int worker) {
    if (worker == 1) task = "/proc" / std::filesystem::read_symlink("/proc/thread-self");
  });
  std::string state;
  for (int attempt = 0; attempt < 10'000 && state != "S"; ++attempt) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    std::ifstream stat(task / "stat");
    stat.ignore(std::numeric_limits<std::streamsize>::max(), ')') >> state;
  }
  EXPECT_EQ(state, "S");
}

TEST(Cores, FollowTheAffinityMask) {
  int cores = 0;
  std::thread([&] {
    cpu_set_t one{};
    CPU_SET(sched_getcpu(), &one);
    if (sched_setaffinity(0, sizeof one, &one) == 0) cores = available_cores();
  }).join();
  EXPECT_EQ(cores, 1);
}

TEST(Cores, FollowTheTightestQuotaOfCgroupV2) {
  ScratchFolder root;
  root.write("proc/self/cgroup", "0::/pods/ours\n");
  root.write("sys/fs/cgroup/pods/ours/cpu.max", "max 100000\n");
  EXPECT_EQ(cgroup_cores(root.path()), std::nullopt);
  root.write("sys/fs/cgroup/pods/cpu.max", "250000 100000\n");
  root.write("sys/fs/cgroup/cpu.max", "800000 100000\n");
  EXPECT_EQ(cgroup_cores(root.path()), 3);
}

TEST(Cores, FollowTheQuotaOfCgroupV1InsideAContainer) {
  ScratchFolder root;
  root.write("proc/self/cgroup", "3:cpuset:/other\n2:cpu,cpuacct:/docker/1234\n");
  root.write("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
  root.write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
  EXPECT_EQ(cgroup_cores(root.path()), std::nullopt);
  root.write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "50000\n");
  EXPECT_EQ(cgroup_cores(root.path()), 1);
}

TEST(Memory, FollowsTheTightestLimitOfEitherCgroupVersion) {
  ScratchFolder root;
  root.write("proc/self/cgroup", "0::/pods/ours\n");
  root.write("sys/fs/cgroup/pods/ours/memory.max", "max\n");
  EXPECT_EQ(cgroup_memory(root.path()), std::nullopt);
  root.write("sys/fs/cgroup/pods/memory.max", "536870912\n");
  EXPECT_EQ(cgroup_memory(root.path()), 512 << 20);
  root.write("proc/self/cgroup", "4:memory:/docker/1234\n");
  root.write("sys/fs/cgroup/memory/memory.limit_in_bytes", "268435456\n");
  EXPECT_EQ(cgroup_memory(root.path()), 256 << 20);
}

}  // namespace
}  // namespace infer::test
