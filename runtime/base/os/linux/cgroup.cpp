#include "base/os/linux/cgroup.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <string>

#include "base/arithmetic.h"
#include "infer/model.h"

namespace infer {
namespace {

namespace fs = std::filesystem;

// No limit reads as "max" in v2, and as -1 or a huge number in v1.
std::optional<int64_t> cores_in(const std::string& group) {
  int64_t quota = 0;
  int64_t period = 0;
  if (!(std::ifstream(group + "/cpu.max") >> quota >> period)) {
    std::ifstream(group + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(group + "/cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return divide_up(quota, period);
}

std::optional<int64_t> memory_in(const std::string& group) {
  int64_t bytes = 0;
  if (!(std::ifstream(group + "/memory.max") >> bytes)) {
    std::ifstream(group + "/memory.limit_in_bytes") >> bytes;
  }
  return bytes > 0 ? std::optional(bytes) : std::nullopt;
}

std::optional<int64_t> tightest_limit(const fs::path& root, const std::string& controller,
                                      std::optional<int64_t> (*limit_in)(const std::string&)) {
  std::optional<int64_t> tightest;
  std::ifstream memberships(root.string() + "/proc/self/cgroup");
  // Each line is "id:controllers:path", and v2 names no controllers.
  for (std::string id, controllers, path; std::getline(memberships, id, ':') &&
                                          std::getline(memberships, controllers, ':') &&
                                          std::getline(memberships, path);) {
    const bool v1 = ("," + controllers + ",").find("," + controller + ",") != std::string::npos;
    if (!v1 && !controllers.empty()) continue;
    const std::string mount = root.string() + "/sys/fs/cgroup/" + (v1 ? controller : "");
    // A container may see its own group at the mount's root, so that is visited too.
    for (; true; path.resize(path.rfind('/'))) {
      if (const auto limit = limit_in(mount + path)) {
        tightest = std::min(*limit, tightest.value_or(*limit));
      }
      if (!path.starts_with('/')) break;
    }
  }
  return tightest;
}

}  // namespace

std::optional<int64_t> cgroup_cores(const fs::path& root) {
  return tightest_limit(root, "cpu", cores_in);
}

std::optional<int64_t> cgroup_memory(const fs::path& root) {
  return tightest_limit(root, "memory", memory_in);
}

std::size_t available_memory() {
  rlimit address_space{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_AS, &address_space);
  const int64_t installed = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  const int64_t resident = std::min(installed, cgroup_memory().value_or(installed));
  return std::min<rlim_t>(resident, address_space.rlim_cur);
}

}  // namespace infer
