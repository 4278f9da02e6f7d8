#include "base/os/signals.h"

#include <unistd.h>

#include <atomic>
#include <csignal>

#include "base/os/process.h"

namespace infer {
namespace {

std::atomic<int> received = 0;
std::atomic<int> deferrals = 0;

void end_if_due() {
  if (received == 0 || deferrals > 0) return;
  abandon_confined_children();
  std::signal(received, SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  pthread_sigmask(SIG_SETMASK, &none, nullptr);
  std::raise(received);
  _exit(128 + received);  // Process 1 of a container is not ended by its own signals.
}

void on_signal(int signal) {
  received = signal;
  end_if_due();
}

sigset_t hang_up() {
  sigset_t signals{};
  sigemptyset(&signals);
  sigaddset(&signals, SIGHUP);
  return signals;
}

}  // namespace

struct BlockSignals::Mask : sigset_t {};

BlockSignals::BlockSignals() : saved_(std::make_unique<Mask>()) {
  sigset_t blocked;
  sigfillset(&blocked);
  // SIGPROF is for the host's profiler, which should see our threads too.
  for (const int kept : {SIGBUS, SIGFPE, SIGILL, SIGPROF, SIGSEGV}) sigdelset(&blocked, kept);
  pthread_sigmask(SIG_BLOCK, &blocked, saved_.get());
}

BlockSignals::~BlockSignals() { pthread_sigmask(SIG_SETMASK, saved_.get(), nullptr); }

void sleep_for_ever() {
  while (true) pause();
}

void end_tidily_on_signals() {
  for (const int signal : {SIGHUP, SIGINT, SIGPIPE, SIGTERM}) {
    if (std::signal(signal, on_signal) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
}

DeferSignals::DeferSignals() {
  ++deferrals;
  if (received == 0) return;
  --deferrals;
  end_if_due();
  sleep_for_ever();  // The last DeferSignals to be destroyed ends the process.
}

DeferSignals::~DeferSignals() {
  --deferrals;
  end_if_due();
}

void survive_closed_pipes() { std::signal(SIGPIPE, SIG_IGN); }
void survive_file_size_limit() { std::signal(SIGXFSZ, SIG_IGN); }

void hold_reload_requests() {
  const sigset_t signals = hang_up();
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
}

bool await_reload_request(std::chrono::seconds time) {
  const sigset_t signals = hang_up();
  const timespec limit{.tv_sec = time.count(), .tv_nsec = 0};
  return sigtimedwait(&signals, nullptr, &limit) == SIGHUP;
}

void request_reload() { kill(getpid(), SIGHUP); }

}  // namespace infer
