#include "server/settings.h"

#include "frontend/budget.h"

namespace infer::server {

using namespace options;

// clang-format off
Table server_flags(Settings& settings) {
  HttpSettings& http = settings.http;
  return headed("Server", {
    {"host", text(http.host, "H").never_empty(), "INFER_HOST",
     "The address to listen on"},
    // Kubernetes sets INFER_PORT itself, to a URL, wherever a service is named "infer".
    {"port", count(http.port, 0, 65535), "INFER_HTTP_PORT",
     "The port to listen on; 0 takes a free port, which the log names"},
    {"token_file", path(settings.token_file, "FILE").never_empty(), "INFER_TOKEN_FILE",
     "Require the bearer token in this file; or set INFER_TOKEN to the token"},
    {"named_policy", texts(settings.named_policies, "NAME=FILE"), "",
     "One more policy, for ?policy=NAME; repeatable"},
    {"gate_passes_review", toggle(settings.gate_passes_review), "INFER_GATE_PASSES_REVIEW",
     "Let /v1/gate pass the verdict review, unless the picture has an error"},
    {"max_batch", count(settings.batch.max_size, 1, 64), "INFER_MAX_BATCH",
     "The most pictures in one batch on a GPU"},
    {"batch_delay", seconds(settings.batch.delay, 0), "INFER_BATCH_DELAY",
     "How long a picture waits for others to fill a GPU batch"},
  }) + headed("Server limits", {
    {"max_queue", count(settings.max_queue, 1, 1'000'000), "INFER_MAX_QUEUE",
     "Requests that have been read and not yet answered; further requests get a 503"},
    {"max_body", bytes(http.max_body), "INFER_MAX_BODY",
     "The size of a request's body, before and after decompression"},
    {"max_buffered", bytes(http.max_buffered).defaulting_to("512MiB"), "INFER_MAX_BUFFERED",
     "The size of all bodies in memory at once; the default is lower under 4 GiB of memory"},
    {"max_pictures", count(settings.max_pictures, 1, 1'000'000), "INFER_MAX_PICTURES",
     "Pictures in one request"},
    {"max_pixels_in_flight", count(settings.max_pixels_in_flight, 1, std::int64_t{1} << 40U)
                                 .defaulting_to("200000000"),
     "INFER_MAX_PIXELS_IN_FLIGHT",
     "Pixels being decoded at once; the default is lower under 3 GiB of memory"},
    {"max_connections", count(http.max_connections, 1, 1'000'000), "INFER_MAX_CONNECTIONS",
     "Connections that are open at once"},
    {"client_timeout", seconds(http.client_timeout, 0.001), "INFER_CLIENT_TIMEOUT",
     "The time a client has to send a whole request, and again to read the reply"},
    {"idle_timeout", seconds(http.idle_timeout, 0.001), "INFER_IDLE_TIMEOUT",
     "How long a connection may be idle between requests; keep it above the proxy's time-out"},
    {"stall_timeout", seconds(settings.stall_timeout, 0.001), "INFER_STALL_TIMEOUT",
     "With every worker stuck for so long, it is not ready"},
    {"run_timeout", seconds(settings.run_timeout, 0.001), "INFER_RUN_TIMEOUT",
     "For one run of a model, which is then stopped"},
    {"misskey_timeout", seconds(settings.misskey_timeout, 0.001), "INFER_MISSKEY_TIMEOUT",
     "After this long, report the pictures to Misskey as sensitive; keep it below Misskey's own"},
    {"drain_delay", seconds(http.drain_delay, 0), "INFER_DRAIN_DELAY",
     "After SIGTERM, how long to go on accepting requests while reporting not ready"},
    {"drain_timeout", seconds(http.drain_timeout, 0), "INFER_DRAIN_TIMEOUT",
     "After --drain-delay, how long to wait for the accepted requests to finish"},
  });
}
// clang-format on

void fit_to_memory(Settings& settings, std::size_t memory) {
  HttpSettings& http = settings.http;
  if (http.max_buffered == 0) {
    http.max_buffered = std::max(std::min(memory / 8, std::size_t{512} << 20U), http.max_body);
  }
  if (settings.max_pixels_in_flight == 0) {
    settings.max_pixels_in_flight =
        std::min<std::int64_t>(static_cast<std::int64_t>(memory / memory_for_a_pixel), 200'000'000);
  }
}

}  // namespace infer::server
