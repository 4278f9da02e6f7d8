// infer serve MODEL...

#include "base/os/environment.h"
#include "base/os/memory.h"
#include "base/os/process.h"
#include "base/os/signals.h"
#include "frontend/flags.h"
#include "frontend/program.h"
#include "frontend/terminal.h"
#include "options/table.h"
#include "server/protocols/router.h"
#include "server/reloader.h"

namespace infer::server {
namespace {

Usage usage_for(Settings& settings) {
  using namespace options;
  return {
      "infer serve",
      "Serves models over HTTP: classifies and moderates pictures, and runs tensors.",
      Table{{"MODEL", texts(settings.models, ""), "",
             "Files, folders or model names; write NAME=MODEL to serve one under a name", true}} +
          general_flags(settings) + of_model(settings.options) +
          of_classifier(settings.classifier) + model_settings(settings.model_settings) +
          policy(settings.policy) + lists(settings.policy) + server_flags(settings)};
}

/// Serves until SIGTERM or SIGINT.
Status serve(const Settings& settings) {
  if (settings.http.max_buffered < settings.http.max_body) {
    throw Error(ErrorCode::bad_argument, "--max-buffered must be at least --max-body");
  }
  hold_reload_requests();
  Swappable<Token> token(std::make_shared<Token>(settings.token_file));
  set_heap_thresholds(4 << 20, 16 << 20);  // Ordinary requests then reuse their buffers.
  survive_closed_pipes();                  // The log's reader may go away.

  // The service's threads use everything that is declared before `service`, so the order matters.
  Log log;
  Metrics metrics;
  std::mutex failure_mutex;
  std::optional<Error> failure;
  std::optional<HttpServer> http;
  std::optional<Router> router;
  Service service(settings, log, metrics);

  constexpr int files_for_a_worker = 8;  // Sockets to decoders: busy in each lane, or idle.
  http.emplace(settings.http, 128 + files_for_a_worker * service.workers());
  router.emplace(Router::Parts{settings, token, *http, service, log, metrics});
  log.write("info", "listening",
            {{"url", http->url()},
             {"pid", process_id()},
             {"version", version()},
             {"workers", std::int64_t{service.workers()}}});
  if (!http->is_on_loopback() && !token.get()->is_set()) {
    log.write("warning", "notice", {{"message", "other hosts can connect, and need no token"}});
  }
  if (const auto& confinement = service.confinement(); confinement && !confinement->has_filter) {
    log.write(
        "warning", "notice",
        {{"message", "the decoders run without a system-call filter: " + confinement->reason}});
  }
  std::ignore = service.report_changes({});
  service.report_lists();
  service.start_gpus([&](const Error& reason) {
    const std::scoped_lock lock(failure_mutex);
    failure = reason;
    http->abort();
  });
  const Reloader reloader(settings, token, service, log, metrics);

  const bool is_drained = http->run(*router);
  const std::scoped_lock lock(failure_mutex);
  if (failure) throw Error(*failure);
  log.write(is_drained ? "info" : "warning", is_drained ? "stopped" : "abandoned", {});
  return is_drained ? Status::done : Status::some_inputs_failed;
}

}  // namespace
}  // namespace infer::server

int main(int argc, char** argv) {
  using namespace infer::server;
  infer::start_program(argc, argv);
  return run_program([&] {
    Settings settings;
    const auto after_serve = std::span(argv, argc).subspan(std::min(argc, 2));
    if (!parse_flags(usage_for(settings), after_serve)) return Status::done;
    fit_to_memory(settings, infer::available_memory());
    try {
      return serve(settings);
    } catch (const CannotListen& error) {
      print_error(error.what());
      return Status::try_again;
    } catch (const infer::hub::Unreachable& error) {
      print_error(error.what());
      return Status::try_again;
    }
  });
}
