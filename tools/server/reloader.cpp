#include "server/reloader.h"

#include "base/error.h"
#include "base/os/signals.h"
#include "frontend/json.h"

namespace infer::server {
namespace {

/// A pipe can be read once, at the start. Opening it again for a reload might block for ever.
void refuse_pipes(const Settings& settings) {
  const Policy& policy = settings.policy;
  std::vector files{settings.token_file, settings.classifier.labels, policy.file, policy.block_list,
                    policy.allow_list};
  for (const auto* named : {&settings.named_policies, &settings.models, &settings.model_settings}) {
    for (const std::string& each : *named) files.emplace_back(each.substr(each.find('=') + 1));
  }
  for (std::error_code missing; const std::filesystem::path& file : files) {
    if (std::filesystem::is_fifo(file, missing))
      fail(ErrorCode::io_error, "{}: a pipe cannot be read again", file.string());
  }
}

}  // namespace

void Reloader::run(const std::stop_token& stop) {
  const std::stop_callback wake(stop, request_reload);
  while (!stop.stop_requested()) {
    constexpr std::chrono::seconds until_tidying{1};
    try {
      if (await_reload_request(until_tidying) && !stop.stop_requested()) reload(stop);
      service_.tidy();
    } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): only the report is lost.
    }
  }
}

void Reloader::reload(const std::stop_token& stop) {
  std::optional<Error> error;
  std::vector<std::string> changes;
  try {
    refuse_pipes(settings_);
    const auto token = std::make_shared<Token>(settings_.token_file);
    const std::vector<Lineup::Part> earlier = service_.lineup()->parts();
    service_.reload([&] {
      if (stop.stop_requested()) fail(ErrorCode::io_error, "the server is stopping");
    });
    const bool has_new_token = *token_.exchange(token) != *token;
    changes = service_.report_changes(earlier);
    if (has_new_token) changes.emplace_back("token");
    service_.report_lists();
  } catch (const std::exception&) {
    error = current_error();
  }
  metrics_.last_reload_succeeded.Add({}).Set(error ? 0 : 1);
  metrics_.reloads.Add({{"outcome", error ? "failed" : "ok"}}).Increment();
  if (error) return log_.write("error", "reload_failed", {{"message", error->what()}});
  log_.write("info", "reloaded", {{"changed", Log::JsonText{cli::Json(changes).text()}}});
}

}  // namespace infer::server
