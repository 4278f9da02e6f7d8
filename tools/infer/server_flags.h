// The flags of moderating and serving. Inline, since CLI11 is slow to compile twice.
#pragma once

#include <CLI/CLI.hpp>

#include "flag_values.h"
#include "server/policy.h"
#include "server/settings.h"

namespace infer::cli {

inline void add_threshold(CLI::App& app, const std::string& flag, std::optional<float>& target,
                          const char* variable, const std::string& help) {
  const auto set = [=, &target](const std::string& text) {
    float value = 0;
    if (!CLI::detail::lexical_cast(text, value) || !(value >= 0 && value <= 1)) {
      throw CLI::ValidationError(flag, text + " is not a score from 0 to 1, such as 0.8");
    }
    target = value;
  };
  app.add_option_function<std::string>(flag, set, help)->type_name("X")->envname(variable);
}

inline void add_policy_flags(CLI::App& app, server::PolicyOptions& policy) {
  using server::Verdict;
  app.option_defaults()->group("Policy, in place of the default for the model's labels");
  const auto set_file = [&](const std::string& path) {
    if (path.empty()) throw CLI::ValidationError("--policy", "the file's name is empty");
    policy.file = path;
  };
  app.add_option_function<std::string>("--policy", set_file, "Rules, as JSON; flags override it")
      ->type_name("FILE")
      ->envname("INFER_POLICY");
  app.add_option("--unsafe", policy.unsafe, "One rule: these labels' scores, added up")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll)
      ->type_name("LABEL[,LABEL...]")
      ->envname("INFER_UNSAFE");
  add_threshold(app, "--review", policy.review, "INFER_REVIEW", "Review from this score on (0.2)");
  add_threshold(app, "--block", policy.block, "INFER_BLOCK", "Block from this score on (0.8)");
  add_choice<Verdict>(app, "--on-error", policy.on_error,
                      {{"review", Verdict::review}, {"block", Verdict::block}},
                      "For what cannot be scored (review)")
      ->envname("INFER_ON_ERROR");
  app.add_option("--frames", policy.frames, "Frames to judge in an animation; 0 is all (16)")
      ->check(at_least(0))
      ->type_name("N")
      ->envname("INFER_FRAMES");
}

inline void add_server_flags(CLI::App& app, server::Settings& settings) {
  server::HttpSettings& http = settings.http;
  const auto add_between = [&](const char* flag, auto& target, std::int64_t least,
                               std::int64_t most, const char* variable, const char* help) {
    add_count(app, flag, target, variable, help)->check(CLI::Range(least, most).description(""));
  };
  app.option_defaults()->group("Server");
  app.add_option("--host", http.host, "The address to listen on (127.0.0.1)")
      ->check([](const std::string& host) { return host.empty() ? "the address is empty" : ""; })
      ->type_name("H")
      ->envname("INFER_HOST");
  // Kubernetes sets INFER_PORT itself, to a URL, wherever a service is named "infer".
  add_between("--port", http.port, 0, 65535, "INFER_HTTP_PORT", "0 takes any free one (8000)");
  const auto set_token_file = [&](const std::string& path) {
    if (path.empty()) throw CLI::ValidationError("--token-file", "the file's name is empty");
    settings.token_file = path;
  };
  app.add_option_function<std::string>("--token-file", set_token_file,
                                       "Demand this bearer token; or set INFER_TOKEN")
      ->type_name("FILE")
      ->envname("INFER_TOKEN_FILE");
  add_between("--max-batch", settings.batch.max_size, 1, 64, "INFER_MAX_BATCH",
              "Pictures in one run on a GPU (16)");
  add_seconds(app, "--batch-delay", settings.batch.delay, 0, "INFER_BATCH_DELAY",
              "How long one waits there for others (0.002)");

  app.option_defaults()->group("Server limits");
  add_between("--max-queue", settings.max_queue, 1, 1'000'000, "INFER_MAX_QUEUE",
              "Requests in hand; more get a 503 (256)");
  add_bytes(app, "--max-body", http.max_body, "INFER_MAX_BODY",
            "A request's body, decompressed too (32MiB)");
  add_bytes(app, "--max-buffered", http.max_buffered, "INFER_MAX_BUFFERED",
            "All bodies in memory together (512MiB)");
  add_between("--max-pictures", settings.max_pictures, 1, 1'000'000, "INFER_MAX_PICTURES",
              "In one request (64)");
  add_between("--max-pixels-in-flight", settings.max_pixels_in_flight, 1, std::int64_t{1} << 40U,
              "INFER_MAX_PIXELS_IN_FLIGHT", "Being decoded at once (200000000)");
  add_between("--max-connections", http.max_connections, 1, 1'000'000, "INFER_MAX_CONNECTIONS",
              "Past it, the stalest is closed (10000)");
  add_seconds(app, "--client-timeout", http.client_timeout, 0.001, "INFER_CLIENT_TIMEOUT",
              "To send a request, or to take a reply (30)");
  add_seconds(app, "--idle-timeout", http.idle_timeout, 0.001, "INFER_IDLE_TIMEOUT",
              "Between requests (75)");
  add_seconds(app, "--drain-delay", http.drain_delay, 0, "INFER_DRAIN_DELAY",
              "After SIGTERM, not ready but still accepting (0)");
  add_seconds(app, "--drain-timeout", http.drain_timeout, 0, "INFER_DRAIN_TIMEOUT",
              "Then, to finish what was accepted (30)");
}

}  // namespace infer::cli
