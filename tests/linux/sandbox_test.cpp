#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "base/os/sandbox.h"

namespace infer::test {
namespace {

TEST(Sandbox, AllowsThreadsButNoFileSocketProcessOrSignal) {
  const pid_t parent = getpid();
  const pid_t child = fork();
  if (child == 0) {
    if (enter_sandbox() != 0) _exit(77);
    std::thread([] {}).join();
    const auto is_refused = [](long result) { return result < 0 && errno == EPERM; };
    _exit(is_refused(open("/dev/null", O_RDONLY)) && is_refused(socket(AF_INET, SOCK_STREAM, 0)) &&
                  is_refused(fork()) && is_refused(kill(parent, 0)) &&
                  is_refused(execl("/bin/false", "false", nullptr))
              ? 0
              : 1);
  }
  int status = 0;
  waitpid(child, &status, 0);
  if (WEXITSTATUS(status) == 77) GTEST_SKIP() << "the kernel refuses the filter";
  EXPECT_EQ(status, 0);
}

}  // namespace
}  // namespace infer::test
