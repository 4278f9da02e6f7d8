#include "server/reloader.h"

#include <csignal>

#include "base/error.h"

namespace infer::server {
namespace {

sigset_t hang_up() {
  sigset_t signals{};
  sigemptyset(&signals);
  sigaddset(&signals, SIGHUP);
  return signals;
}

}  // namespace

void Reloader::hold_signal() {
  const sigset_t signals = hang_up();
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
}

void Reloader::run(const std::stop_token& stop) {
  const sigset_t signals = hang_up();
  const std::stop_callback wake(stop, [self = pthread_self()] { pthread_kill(self, SIGHUP); });
  while (!stop.stop_requested()) {
    constexpr timespec until_tidying{.tv_sec = 1, .tv_nsec = 0};
    try {
      if (sigtimedwait(&signals, nullptr, &until_tidying) == SIGHUP && !stop.stop_requested())
        reload(stop);
      service_.tidy();
    } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): only the report is lost.
    }
  }
}

void Reloader::reload(const std::stop_token& stop) {
  std::optional<Error> error;
  try {
    const auto token = std::make_shared<Token>(settings_.token_file);
    service_.reload([&] {
      if (stop.stop_requested()) fail(ErrorCode::io_error, "the server is stopping");
    });
    token_.exchange(token);
  } catch (const std::exception&) {
    error = current_error();
  }
  metrics_.last_reload_succeeded.Add({}).Set(error ? 0 : 1);
  metrics_.reloads.Add({{"outcome", error ? "failed" : "ok"}}).Increment();
  log_.write(error ? "error" : "info", error ? "reload_failed" : "reloaded",
             {{"message", error ? error->what() : ""}});
}

}  // namespace infer::server
