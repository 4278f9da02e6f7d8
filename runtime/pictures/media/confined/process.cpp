#include "pictures/media/confined/process.h"

#include <cstdlib>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

#include <algorithm>
#include "base/error.h"
#include "base/os/library.h"
#include "base/os/sandbox.h"
#include "pictures/media/formats.h"

namespace infer::confined {
namespace {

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

Process::Process(const Format& format) : format_(format) {
  try {
    auto [link, far_end] = Link::create();
    channel_.emplace(std::move(link));
    child_.emplace(Child::Command{own_folder() / "infer-decoder", {std::string(format.name)}},
                   far_end);
  } catch (const std::system_error& error) {
    constexpr std::array shortages{EAGAIN, ENOMEM, EMFILE, ENFILE, EFBIG};
    fail(std::ranges::count(shortages, error.code().value()) > 0 ? ErrorCode::out_of_memory
                                                                 : ErrorCode::internal_error,
         "cannot start infer-decoder: {}", error.code().message());
  }
}

bool Process::serves(const Format& format) const {
  return format.codec->load == format_.codec->load;
}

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
    // The child has seen no picture, so the cause is the system's.
    fail(ErrorCode::out_of_memory, "infer-decoder ended as it started, with status {}",
         child_->stop().code);
  }
}

void Process::allow_memory(int64_t bytes) {
  if (!child_->limit_memory(greeting().address_space + bytes)) throw Channel::Broken{};
}

Error Process::post_mortem(const PictureLimits& limits) {
  const Exit exit = child_->stop();
  if (exit.cause == Exit::Cause::out_of_time) {
    return {ErrorCode::limit_exceeded,
            fmt::format("the picture is past the limit of {:g} seconds of decoding",
                        std::chrono::duration<double>(limits.decode_time).count())};
  }
  if (exit.cause == Exit::Cause::exited && exit.code == short_of_memory_status) {
    return {ErrorCode::out_of_memory,
            "the decoder is out of memory: the system's, or what a picture of this size may take"};
  }
  if (exit.cause == Exit::Cause::killed) {
    return {ErrorCode::out_of_memory,
            "the decoder was killed, as the system does for want of memory"};
  }
  return {ErrorCode::bad_image,
          fmt::format("the picture crashed its decoder{}{}",
                      exit.cause == Exit::Cause::crashed ? ": " : "", exit.signal_name())};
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
    stop_decoders();  // Idle decoders may hold the resource that is lacking.
    return std::make_unique<Process>(format);
  }
}

void keep_process(std::unique_ptr<Process> process) noexcept {
  auto& [mutex, processes] = idle();
  std::unique_ptr<Process> oldest;  // Declared first, so that it ends after the lock is released.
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

void abandon_decoders() noexcept { abandon_confined_children(); }

Confinement check_confinement() {
  return guarded([] {
    std::unique_ptr<Process> process = take_process(format_named("JPEG"));
    const int error = process->greeting().filter_error;
    keep_process(std::move(process));
    return Confinement{error == 0, error == 0 ? "" : std::generic_category().message(error)};
  });
}

}  // namespace infer
