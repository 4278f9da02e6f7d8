#include "pictures/media/confined/process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

#include "base/error.h"
#include "base/os/library.h"
#include "pictures/media/formats.h"

namespace infer::confined {
namespace {

[[noreturn]] void fail_to_start(int error) {
  const bool is_shortage =
      error == EAGAIN || error == ENOMEM || error == EMFILE || error == ENFILE || error == EFBIG;
  fail(is_shortage ? ErrorCode::out_of_memory : ErrorCode::internal_error,
       "cannot start infer-decoder: {}", std::generic_category().message(error));
}

/// Under a number that neither a closed standard stream has, nor the child will give to another.
Descriptor out_of_the_way(Descriptor opened) {
  if (opened.number() < 0) fail_to_start(errno);
  if (opened.number() > memory_descriptor) return opened;
  return out_of_the_way(Descriptor(fcntl(opened.number(), F_DUPFD_CLOEXEC, memory_descriptor + 1)));
}

/// If the child could shrink it, reading it would be our crash.
Descriptor make_window() {
  rlimit file_size{};
  getrlimit(RLIMIT_FSIZE, &file_size);
  if (file_size.rlim_cur < Channel::window_size) fail_to_start(EFBIG);  // Trying would be a signal.
  Descriptor memory =
      out_of_the_way(Descriptor(memfd_create("infer-pixels", MFD_CLOEXEC | MFD_ALLOW_SEALING)));
  if (ftruncate(memory.number(), Channel::window_size) != 0 ||
      fcntl(memory.number(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0) {
    fail_to_start(errno);
  }
  return memory;
}

/// Only what finds and checks its libraries. The rest may hold secrets.
std::vector<char*> environment() {
  std::vector<char*> kept;
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    const std::string_view name(*entry, std::strcspn(*entry, "="));
    if (name.starts_with("LD_") || name == "LIBHEIF_PLUGIN_PATH" || name.ends_with("SAN_OPTIONS")) {
      kept.push_back(*entry);
    }
  }
  kept.push_back(nullptr);
  return kept;
}

pid_t spawn(std::string format, const Descriptor& socket, const Descriptor& memory) {
  std::string program = own_folder().string() + "/infer-decoder";
  const std::array<char*, 3> words{program.data(), format.data()};
  const std::vector<char*> variables = environment();

  // A terminal or systemd sends these to every process at once, and ours must finish their files.
  sigset_t blocked;
  sigemptyset(&blocked);
  for (const int signal : {SIGHUP, SIGINT, SIGTERM}) sigaddset(&blocked, signal);
  sigset_t all;
  sigfillset(&all);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &blocked);
  posix_spawnattr_setsigdefault(&attributes, &all);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  int error = std::max({
      posix_spawn_file_actions_adddup2(&actions, socket.number(), socket_descriptor),
      posix_spawn_file_actions_adddup2(&actions, memory.number(), memory_descriptor),
      posix_spawn_file_actions_addclosefrom_np(&actions, memory_descriptor + 1),
      posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0),
      posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO),
  });
  pid_t child = 0;
  if (error == 0) {
    error = posix_spawn(&child, words[0], &actions, &attributes, words.data(), variables.data());
  }
  posix_spawn_file_actions_destroy(&actions);
  posix_spawnattr_destroy(&attributes);
  if (error != 0) fail_to_start(error);
  return child;
}

/// The children that have not been waited for, in a form that a signal handler may read. 0 is free.
std::array<std::atomic<pid_t>, 8192> children;
std::atomic<bool> is_abandoned = false;

/// Changes the first entry that holds `from`.
void change_entry(pid_t from, pid_t to) {
  for (std::atomic<pid_t>& child : children) {
    if (pid_t expected = from; child.compare_exchange_strong(expected, to)) return;
  }
}

/// Or else a decoder that we killed ourselves would be taken for a picture's error.
void sleep_if_abandoned() {
  while (is_abandoned) pause();
}

/// Gives the status that it ended with. It leaves alone a process that is not our child.
int kill_and_wait(pid_t child) {
  int status = 0;
  if (waitpid(child, &status, WNOHANG) != 0) return status;
  kill(child, SIGKILL);  // One that is ending already keeps its own status.
  TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
  return status;
}

void stop_at_exit();

/// The newest come last.
struct Idle {
  Idle() {
    processes.reserve(2 * std::thread::hardware_concurrency() + 2);
    std::atexit(stop_at_exit);
  }

  std::mutex mutex;
  std::vector<std::unique_ptr<Process>> processes;
};

/// Never freed, since threads may outlive main().
Idle& idle() {
  static Idle& all = *new Idle;
  return all;
}

/// An orphan would end by itself, unless it is stopped. But where process 1 waits for nobody, as in
/// many containers, it would stay as a zombie. After a fork, the mutex may be locked for good.
void stop_at_exit() {
  auto& [mutex, processes] = idle();
  if (const std::unique_lock lock(mutex, std::try_to_lock); lock) processes.clear();
}

}  // namespace

Process::Process(const Format& format) : format_(format), parent_(getpid()) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) fail_to_start(errno);
  std::array pair{Descriptor(ends[0]), Descriptor(ends[1])};
  const Descriptor theirs = out_of_the_way(std::move(pair[1]));
  const Descriptor memory = make_window();
  channel_.emplace(out_of_the_way(std::move(pair[0])), memory);
  sleep_if_abandoned();
  child_ = spawn(std::string(format.name), theirs, memory);
  change_entry(0, child_);
}

bool Process::serves(const Format& format) const {
  return format.codec->load == format_.codec->load;
}

bool Process::is_ours() const { return parent_ == getpid(); }

const Greeting& Process::greeting() {
  if (greeting_) return *greeting_;
  try {
    channel_->receive();
    const auto greeting = channel_->read_value<Greeting>();
    if (greeting.failure_size == 0) return greeting_.emplace(greeting);
    std::string text(greeting.failure_size, '\0');
    channel_->read(std::as_writable_bytes(std::span(text)));
    throw Error(greeting.failure, text);
  } catch (const Channel::Broken&) {
    // It has seen no picture, so the cause is the system's.
    fail(ErrorCode::out_of_memory, "infer-decoder ended as it started, with status {}", end());
  }
}

void Process::allow_memory(int64_t bytes) {
  rlimit limit{};
  getrlimit(RLIMIT_AS, &limit);
  const auto wanted = static_cast<rlim_t>(greeting().address_space + bytes);
  limit.rlim_cur = std::min(limit.rlim_cur, wanted);
  if (prlimit(child_, RLIMIT_AS, &limit, nullptr) != 0) throw Channel::Broken{};
}

Error Process::post_mortem(const PictureLimits& limits) {
  const int status = end();
  const int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
  if (signal == SIGPROF) {
    return {ErrorCode::limit_exceeded,
            fmt::format("the picture is past the limit of {:g} seconds of decoding",
                        std::chrono::duration<double>(limits.decode_time).count())};
  }
  if (WIFEXITED(status) && WEXITSTATUS(status) == short_of_memory) {
    return {ErrorCode::out_of_memory,
            "the decoder is out of memory: the system's, or what a picture of this size may take"};
  }
  if (signal == SIGKILL) {
    return {ErrorCode::out_of_memory,
            "the decoder was killed, as the system does for want of memory"};
  }
  return {ErrorCode::bad_image,
          fmt::format("the picture crashed its decoder{}{}", signal != 0 ? ": " : "",
                      signal != 0 ? sigdescr_np(signal) : "")};
}

int Process::end() noexcept {
  const pid_t child = std::exchange(child_, 0);
  if (child == 0 || !is_ours()) return 0;
  const int status = kill_and_wait(child);
  change_entry(child, 0);
  sleep_if_abandoned();
  return status;
}

std::unique_ptr<Process> take_process(const Format& format) {
  auto& [mutex, processes] = idle();
  std::unique_lock lock(mutex);
  for (auto kept = processes.end(); kept != processes.begin();) {
    if (!(*--kept)->serves(format)) continue;
    std::unique_ptr<Process> process = std::move(*kept);
    kept = processes.erase(kept);
    if (process->is_ours() && process->is_alive()) return process;
  }
  lock.unlock();
  try {
    return std::make_unique<Process>(format);
  } catch (const Error&) {
    stop_decoders();  // They may hold what is lacking.
    return std::make_unique<Process>(format);
  }
}

void keep_process(std::unique_ptr<Process> process) noexcept {
  auto& [mutex, processes] = idle();
  std::unique_ptr<Process> oldest;  // It ends after the lock.
  const std::scoped_lock lock(mutex);
  if (processes.size() == processes.capacity()) {
    oldest = std::move(processes.front());
    processes.erase(processes.begin());
  }
  processes.push_back(std::move(process));
}

}  // namespace infer::confined

namespace infer {

using namespace confined;

void start_decoder() {
  guarded([] { keep_process(take_process(format_named("JPEG"))); });
}

void stop_decoders() {
  auto& [mutex, processes] = guarded(idle);
  const std::scoped_lock lock(mutex);
  processes.clear();
}

void abandon_decoders() noexcept {
  is_abandoned = true;
  for (const pid_t child : children) {
    if (child != 0) kill_and_wait(child);
  }
}

Confinement check_confinement() {
  return guarded([] {
    std::unique_ptr<Process> process = take_process(format_named("JPEG"));
    const int error = process->greeting().filter_error;
    keep_process(std::move(process));
    return Confinement{error == 0, error == 0 ? "" : std::generic_category().message(error)};
  });
}

}  // namespace infer
