#include "base/os/sandbox.h"

#include <algorithm>
#include <cerrno>
#include <condition_variable>
#include <mutex>
#include <optional>
#include <thread>

#include "base/os/windows/children.h"

// It needs windows.h first.
#include <psapi.h>

namespace infer {
namespace {

using Seconds = std::chrono::duration<double>;

Seconds processor_time() {
  FILETIME unused{};
  FILETIME kernel{};
  FILETIME user{};
  GetProcessTimes(GetCurrentProcess(), &unused, &unused, &kernel, &user);
  const auto seconds = [](FILETIME time) {
    return Seconds((time.dwHighDateTime * 0x1p32 + time.dwLowDateTime) * 1e-7);
  };
  return seconds(kernel) + seconds(user);
}

/// A thread that ends the process at a CPU time. A job could do so too, but Windows checks that
/// limit only every few seconds.
class Watchdog {
 public:
  Watchdog() {
    std::thread([this] { watch(); }).detach();
  }

  void set(std::optional<Seconds> end) {
    const std::scoped_lock lock(mutex_);
    end_ = end;
    if (end) changed_.notify_one();
  }

  void postpone(Seconds time) {
    const std::scoped_lock lock(mutex_);
    if (end_) *end_ += time;
  }

 private:
  [[noreturn]] void watch() {
    for (std::unique_lock lock(mutex_);;) {
      changed_.wait(lock, [&] { return end_.has_value(); });
      const Seconds left = *end_ - processor_time();
      if (left.count() <= 0) end_at_once(out_of_time_status);
      changed_.wait_for(lock, std::clamp(left, Seconds(0.001), Seconds(0.1)));
    }
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::optional<Seconds> end_;
};

/// Never freed, since its thread never ends.
Watchdog& watchdog() {
  static Watchdog& only = *new Watchdog;
  return only;
}

}  // namespace

void prepare_for_sandbox() {
  end_crashes_with(
      [](DWORD status) { end_at_once(errno == ENOMEM ? short_of_memory_status : status); });
}

// A job limits the memory that is committed, and not the addresses.
std::int64_t address_space_in_use() {
  PROCESS_MEMORY_COUNTERS counters{};
  GetProcessMemoryInfo(GetCurrentProcess(), &counters, sizeof counters);
  return static_cast<std::int64_t>(counters.PagefileUsage);
}

void set_processor_time_left(Seconds time) {
  watchdog().set(time.count() > 0 ? std::optional(processor_time() + time) : std::nullopt);
}

void add_processor_time(Seconds time) { watchdog().postpone(time); }

// Windows has no filter for system calls, and the result says so. At low integrity the process can
// still read files and use the network, but cannot write the user's files or open other processes.
int enter_sandbox() {
  SID low{SID_REVISION, 1, {SECURITY_MANDATORY_LABEL_AUTHORITY}, {SECURITY_MANDATORY_LOW_RID}};
  TOKEN_MANDATORY_LABEL label{{&low, SE_GROUP_INTEGRITY}};
  HANDLE token = nullptr;
  OpenProcessToken(GetCurrentProcess(), TOKEN_ADJUST_DEFAULT, &token);
  return SetTokenInformation(handle_of(owning(token)), TokenIntegrityLevel, &label,
                             sizeof label + sizeof low) != 0
             ? ENOSYS
             : EPERM;
}

}  // namespace infer
