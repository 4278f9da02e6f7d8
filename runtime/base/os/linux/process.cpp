#include "base/os/process.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <system_error>
#include <thread>

#include "base/error.h"

namespace infer {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

/// Returns an error number. Unlike fork(), this is safe beside threads and copies no memory.
int spawn(pid_t& child, std::vector<std::string>& command, int output) {
  std::vector<char*> words(command.size() + 1);
  for (std::size_t i = 0; i < command.size(); ++i) words[i] = command[i].data();
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  const int error = posix_spawn(&child, words[0], &actions, nullptr, words.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  return error;
}

/// Returns whether the pipe ended. A child that prints without end counts as hung too.
bool drain(int pipe, std::chrono::milliseconds patience, std::string& output) {
  constexpr std::size_t most = std::size_t{16} << 20U;
  auto last_heard = Clock::now();
  while (Clock::now() - last_heard < patience && output.size() < most) {
    pollfd waiting{.fd = pipe, .events = POLLIN, .revents = 0};
    if (poll(&waiting, 1, /*timeout=*/50) <= 0) continue;
    std::array<char, 4096> chunk{};
    const ssize_t count = read(pipe, chunk.data(), chunk.size());
    if (count == 0) return true;
    if (count > 0) output.append(chunk.data(), count);
    last_heard = Clock::now();
  }
  return false;
}

/// Returns the signal that ended the child. One that is stuck in a driver outlives even SIGKILL,
/// so the wait has a limit.
int reap(pid_t child) {
  const auto start = Clock::now();
  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0 && Clock::now() - start < 5s) {
    std::this_thread::sleep_for(1ms);
  }
  return WIFSIGNALED(status) ? WTERMSIG(status) : 0;
}

}  // namespace

BlockSignals::BlockSignals() {
  sigset_t blocked;
  sigfillset(&blocked);
  // SIGPROF is for the host's profiler, which should see our threads too.
  for (const int kept : {SIGBUS, SIGFPE, SIGILL, SIGPROF, SIGSEGV}) sigdelset(&blocked, kept);
  pthread_sigmask(SIG_BLOCK, &blocked, &saved_);
}

BlockSignals::~BlockSignals() { pthread_sigmask(SIG_SETMASK, &saved_, nullptr); }

ChildResult run_child(std::vector<std::string> command, std::chrono::milliseconds patience) {
  std::array pipe{-1, -1};
  pid_t child = 0;
  const int error = pipe2(pipe.data(), O_CLOEXEC) == 0 ? spawn(child, command, pipe[1]) : errno;
  close(pipe[1]);
  ChildResult result;
  if (error == 0) result.timed_out = !drain(pipe[0], patience, result.output);
  close(pipe[0]);
  if (error != 0) {
    fail(ErrorCode::io_error, "cannot start {}: {}", command[0],
         std::generic_category().message(error));
  }
  if (result.timed_out) kill(child, SIGKILL);
  result.signal = reap(child);
  return result;
}

}  // namespace infer
