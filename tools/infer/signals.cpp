#include "signals.h"

#include <unistd.h>

#include <atomic>
#include <csignal>

#include "infer/picture.h"

namespace infer::cli {
namespace {

std::atomic<int> received = 0;
std::atomic<int> deferrals = 0;

void end_if_due() {
  if (received == 0 || deferrals > 0) return;
  abandon_decoders();
  std::signal(received, SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  pthread_sigmask(SIG_SETMASK, &none, nullptr);
  std::raise(received);
  _exit(128 + received);  // Process 1 of a container is spared its own signals.
}

void on_signal(int signal) {
  received = signal;
  end_if_due();
}

}  // namespace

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
  while (true) pause();  // Until the last writer has ended the process.
}

DeferSignals::~DeferSignals() {
  --deferrals;
  end_if_due();
}

}  // namespace infer::cli
