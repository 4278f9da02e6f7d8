#include "base/os/process.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <system_error>
#include <thread>

#include "base/error.h"
#include "base/os/linux/descriptors.h"
#include "base/os/signals.h"

namespace infer {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

/// The child's environment. A confined child gets only the variables for the loader, libheif's
/// plugins and the sanitizers.
std::vector<char*> variables_for(bool is_confined) {
  std::vector<char*> kept;
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    const std::string_view name(*entry, std::strcspn(*entry, "="));
    if (!is_confined || name.starts_with("LD_") || name == "LIBHEIF_PLUGIN_PATH" ||
        name.ends_with("SAN_OPTIONS")) {
      kept.push_back(*entry);
    }
  }
  kept.push_back(nullptr);
  return kept;
}

/// Points the child's descriptor `number` at `file`, or at /dev/null if `file` is null.
struct Redirection {
  int number;
  const File* file;
};

/// Unlike fork(), posix_spawn() is safe beside threads and copies no memory.
pid_t spawn(Child::Command command, std::initializer_list<Redirection> redirections,
            bool is_confined) {
  std::string program = command.program.string();
  std::vector words{program.data()};
  for (std::string& argument : command.arguments) words.push_back(argument.data());
  words.push_back(nullptr);
  const std::vector<char*> variables = variables_for(is_confined);

  // A terminal or systemd sends these to every process at once.
  sigset_t blocked;
  sigemptyset(&blocked);
  for (const int signal : {SIGHUP, SIGINT, SIGTERM}) sigaddset(&blocked, signal);
  sigset_t all;
  sigfillset(&all);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &blocked);
  posix_spawnattr_setsigdefault(&attributes, &all);
  posix_spawnattr_setflags(&attributes,
                           is_confined ? POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF : 0);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  int error = 0;
  for (const auto& [number, file] : redirections) {
    error = std::max(
        error, file != nullptr
                   ? posix_spawn_file_actions_adddup2(&actions, file->descriptor(), number)
                   : posix_spawn_file_actions_addopen(&actions, number, "/dev/null", O_RDWR, 0));
  }
  pid_t child = 0;
  if (error == 0)
    error = posix_spawn(&child, words[0], &actions, &attributes, words.data(), variables.data());
  posix_spawn_file_actions_destroy(&actions);
  posix_spawnattr_destroy(&attributes);
  if (error != 0) throw std::system_error(error, std::generic_category());
  return child;
}

/// The confined children, in a form that a signal handler may read. 0 marks a free entry.
std::array<std::atomic<pid_t>, 8192> confined_children;
std::atomic<bool> is_abandoned = false;

/// Sets the first entry of `confined_children` that holds `from` to `to`.
void change_entry(pid_t from, pid_t to) {
  for (std::atomic<pid_t>& child : confined_children) {
    if (pid_t expected = from; child.compare_exchange_strong(expected, to)) return;
  }
}

/// Returns the status that the child ended with. A process that is not our child is left alone.
int kill_and_wait(pid_t child) {
  int status = 0;
  if (waitpid(child, &status, WNOHANG) != 0) return status;
  kill(child, SIGKILL);  // A child that is ending already keeps its own status.
  const auto start = Clock::now();
  while (waitpid(child, &status, WNOHANG) == 0 && Clock::now() - start < 5s)
    std::this_thread::sleep_for(20us + (Clock::now() - start) / 8);
  return status;
}

/// Reads the pipe into `output`, and returns whether it reached the end. Gives up on a child that
/// is silent for `patience`, or that prints without end.
bool drain(int pipe, std::chrono::milliseconds patience, std::string& output) {
  auto last_heard = Clock::now();
  while (Clock::now() - last_heard < patience && output.size() < ChildResult::most_output) {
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

}  // namespace

std::int64_t process_id() { return getpid(); }

std::string Exit::signal_name() const { return cause != Cause::exited ? strsignal(code) : ""; }

Child::Child(const Command& command, const File& output)
    : id_(spawn(command,
                {{STDOUT_FILENO, &output}, {STDERR_FILENO, &output}, {STDIN_FILENO, nullptr}},
                false)) {}

Child::Child(const Command& command, const Link::FarEnd& link) : is_confined_(true) {
  if (is_abandoned) sleep_for_ever();
  const pid_t child = spawn(command,
                            {{words_descriptor, &link.words},
                             {window_descriptor, &link.window},
                             {STDOUT_FILENO, nullptr},
                             {STDERR_FILENO, nullptr}},
                            true);
  change_entry(0, child);
  id_ = child;
}

bool Child::limit_memory(std::int64_t bytes) const {
  rlimit limit{};
  getrlimit(RLIMIT_AS, &limit);
  limit.rlim_cur = std::min<rlim_t>(limit.rlim_cur, bytes);
  return id_ != 0 && prlimit(static_cast<pid_t>(id_), RLIMIT_AS, &limit, nullptr) == 0;
}

Exit Child::stop() noexcept {
  const auto child = static_cast<pid_t>(std::exchange(id_, 0));
  if (child == 0 || !is_ours()) return {};
  const int status = kill_and_wait(child);
  if (is_confined_) change_entry(child, 0);
  if (is_confined_ && is_abandoned) sleep_for_ever();
  using enum Exit::Cause;
  if (!WIFSIGNALED(status)) return {exited, WEXITSTATUS(status)};
  const int signal = WTERMSIG(status);
  return {signal == SIGKILL ? killed : signal == SIGPROF ? out_of_time : crashed, signal};
}

void abandon_confined_children() noexcept {
  is_abandoned = true;
  for (const pid_t child : confined_children) {
    if (child != 0) kill_and_wait(child);
  }
}

ChildResult run_child(const Child::Command& command, std::chrono::milliseconds patience) try {
  std::array ends{-1, -1};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw std::system_error(errno, std::generic_category());
  const File output(ends[0]);
  Child child(command, File(ends[1]));
  ChildResult result;
  result.timed_out = !drain(output.descriptor(), patience, result.output);
  result.exit = child.stop();
  return result;
} catch (const std::system_error& error) {
  fail(ErrorCode::io_error, "cannot start {}: {}", command.program.string(),
       error.code().message());
}

void become_disposable() {
  const rlimit none{};
  setrlimit(RLIMIT_CORE, &none);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
}

std::filesystem::path own_program() {
  std::error_code no_proc;
  return std::filesystem::weakly_canonical("/proc/self/exe", no_proc);
}

void replace_process(const std::filesystem::path& program, char** argv) {
  execv(program.c_str(), argv);
  throw std::system_error(errno, std::generic_category(), "cannot start " + program.string());
}

}  // namespace infer
