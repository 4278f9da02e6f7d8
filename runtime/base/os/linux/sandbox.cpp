#include "base/os/sandbox.h"

#include <sched.h>
#include <seccomp.h>
#include <unistd.h>

#include <cerrno>
#include <memory>

#include "pictures/media/confined/messages.h"

namespace infer::confined {

int enter_sandbox() {
  // At this level libseccomp uses prctl alone. systemd's usual filter kills for seccomp() itself.
  seccomp_api_set(1);
  const std::unique_ptr<void, void (*)(scmp_filter_ctx)> filter(seccomp_init(SCMP_ACT_ERRNO(EPERM)),
                                                                seccomp_release);
  if (!filter) return ENOMEM;
  int status = seccomp_attr_set(filter.get(), SCMP_FLTATR_API_SYSRAWRC, 1);
  const auto add = [&](std::uint32_t action, int call, auto... conditions) {
    if (status != 0) return;
    status = seccomp_rule_add(filter.get(), action, call, sizeof...(conditions), conditions...);
  };
  const auto first_is = [](scmp_datum_t value) { return scmp_arg_cmp{0, SCMP_CMP_EQ, value, 0}; };

  // clang-format off
  for (const int call : {
           SCMP_SYS(brk), SCMP_SYS(madvise), SCMP_SYS(mmap), SCMP_SYS(mprotect), SCMP_SYS(mremap),
           SCMP_SYS(munmap),
           SCMP_SYS(futex), SCMP_SYS(getpid), SCMP_SYS(gettid), SCMP_SYS(rseq),
           SCMP_SYS(sched_getaffinity), SCMP_SYS(sched_yield), SCMP_SYS(set_robust_list),
           SCMP_SYS(clock_gettime), SCMP_SYS(clock_nanosleep), SCMP_SYS(getrandom),
           SCMP_SYS(getitimer), SCMP_SYS(setitimer),
           SCMP_SYS(restart_syscall), SCMP_SYS(rt_sigaction), SCMP_SYS(rt_sigprocmask),
           SCMP_SYS(rt_sigreturn), SCMP_SYS(sigaltstack),
           SCMP_SYS(exit), SCMP_SYS(exit_group)}) {
    add(SCMP_ACT_ALLOW, call);
  }
  // clang-format on
  add(SCMP_ACT_ALLOW, SCMP_SYS(recvfrom), first_is(socket_descriptor));
  add(SCMP_ACT_ALLOW, SCMP_SYS(sendto), first_is(socket_descriptor));
  // It leads nowhere. A codec's last words must not replace the errno that shows a shortage.
  add(SCMP_ACT_ALLOW, SCMP_SYS(write), first_is(STDERR_FILENO));
  add(SCMP_ACT_ALLOW, SCMP_SYS(tgkill), first_is(getpid()));  // For abort().
  // Threads, but no processes. A filter cannot read clone3's flags, and glibc can do without it.
  add(SCMP_ACT_ALLOW, SCMP_SYS(clone),
      scmp_arg_cmp{0, SCMP_CMP_MASKED_EQ, CLONE_THREAD, CLONE_THREAD});
  add(SCMP_ACT_ERRNO(ENOSYS), SCMP_SYS(clone3));
  return -(status != 0 ? status : seccomp_load(filter.get()));
}

}  // namespace infer::confined
