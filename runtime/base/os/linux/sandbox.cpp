#include "base/os/sandbox.h"

#include <malloc.h>
#include <pthread.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <fstream>
#include <memory>

#include "base/os/file.h"
#include "base/os/linux/descriptors.h"

namespace infer {
namespace {

void on_crash(int signal) {
  if (errno == ENOMEM) _exit(short_of_memory_status);
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

/// The host program may have opened files without O_CLOEXEC.
void close_inherited_files() {
  constexpr long close_range_call = 436;  // Of Linux 5.9, and the same on every architecture.
  if (syscall(close_range_call, window_descriptor + 1, ~0U, 0) == 0) return;
  for (const std::string& name : list_folder("/proc/self/fd")) {
    if (std::stoi(name) > window_descriptor) close(std::stoi(name));
  }
}

}  // namespace

void prepare_for_sandbox() {
  close_inherited_files();
  std::ofstream("/proc/self/oom_score_adj") << 1000;
  const rlimit none{};
  setrlimit(RLIMIT_CORE, &none);
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  for (const int signal : {SIGABRT, SIGILL, SIGSEGV, SIGTRAP}) std::signal(signal, on_crash);
  mallopt(M_ARENA_MAX, 1);  // Each thread's own heap would count against the limit on memory.
  // So would each thread's stack, whose default size is whatever `ulimit -s` says.
  pthread_attr_t attributes;
  if (pthread_attr_init(&attributes) != 0) return;
  pthread_attr_setstacksize(&attributes, std::size_t{8} << 20U);
  pthread_setattr_default_np(&attributes);
  pthread_attr_destroy(&attributes);
}

std::int64_t address_space_in_use() {
  std::int64_t pages = 1 << 18;
  std::ifstream("/proc/self/statm") >> pages;
  return pages * getpagesize();
}

void set_processor_time_left(std::chrono::duration<double> time) {
  const auto micros = std::chrono::duration_cast<std::chrono::microseconds>(time).count();
  const itimerval timer{.it_interval = {}, .it_value = {micros / 1'000'000, micros % 1'000'000}};
  setitimer(ITIMER_PROF, &timer, nullptr);
}

void add_processor_time(std::chrono::duration<double> time) {
  itimerval left{};
  getitimer(ITIMER_PROF, &left);
  set_processor_time_left(time + std::chrono::seconds(left.it_value.tv_sec) +
                          std::chrono::microseconds(left.it_value.tv_usec + 1));
}

int enter_sandbox() {
  // At API level 1, libseccomp uses only prctl(). systemd's usual filter kills a process that calls
  // seccomp() itself.
  seccomp_api_set(1);
  const std::unique_ptr<void, void (*)(scmp_filter_ctx)> filter(seccomp_init(SCMP_ACT_ERRNO(EPERM)),
                                                                seccomp_release);
  if (!filter) return ENOMEM;
  int status = seccomp_attr_set(filter.get(), SCMP_FLTATR_API_SYSRAWRC, 1);
  // By name, since the headers that infer was built with may be too old to know a call.
  const auto add = [&](std::uint32_t action, const char* call, auto... conditions) {
    if (status != 0) return;
    status = seccomp_rule_add(filter.get(), action, seccomp_syscall_resolve_name(call),
                              sizeof...(conditions), conditions...);
  };
  const auto first_is = [](scmp_datum_t value) { return scmp_arg_cmp{0, SCMP_CMP_EQ, value, 0}; };

  for (const char* call : {"brk",
                           "madvise",
                           "mmap",
                           "mprotect",
                           "mremap",
                           "munmap",
                           "futex",
                           "getpid",
                           "gettid",
                           "rseq",
                           "sched_getaffinity",
                           "sched_yield",
                           "set_robust_list",
                           "clock_gettime",
                           "clock_nanosleep",
                           "getrandom",
                           "getitimer",
                           "setitimer",
                           "restart_syscall",
                           "rt_sigaction",
                           "rt_sigprocmask",
                           "rt_sigreturn",
                           "sigaltstack",
                           "exit",
                           "exit_group"}) {
    add(SCMP_ACT_ALLOW, call);
  }
  add(SCMP_ACT_ALLOW, "recvfrom", first_is(words_descriptor));
  add(SCMP_ACT_ALLOW, "sendto", first_is(words_descriptor));
  // Standard error is /dev/null. If a dying codec's write there failed, it would overwrite the
  // errno that shows a lack of memory.
  add(SCMP_ACT_ALLOW, "write", first_is(STDERR_FILENO));
  add(SCMP_ACT_ALLOW, "tgkill", first_is(getpid()));  // For abort().
  // Threads, but no processes. A filter cannot read clone3's flags, and glibc can do without it.
  add(SCMP_ACT_ALLOW, "clone", scmp_arg_cmp{0, SCMP_CMP_MASKED_EQ, CLONE_THREAD, CLONE_THREAD});
  add(SCMP_ACT_ERRNO(ENOSYS), "clone3");
  return -(status != 0 ? status : seccomp_load(filter.get()));
}

}  // namespace infer
