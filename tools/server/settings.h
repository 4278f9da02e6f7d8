#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "frontend/general.h"
#include "infer/moderator.h"

namespace infer::server {

using namespace cli;

using Clock = std::chrono::steady_clock;

struct HttpSettings {
  std::string host = "127.0.0.1";
  int port = 8000;  ///< 0 takes any free port.
  std::size_t max_body = std::size_t{32} << 20U;
  /// The most bytes of request and reply bodies in memory at once. 0 leaves it to fit_to_memory().
  std::size_t max_buffered = 0;
  int max_connections = 10'000;
  /// From a request's first byte to its last, and the same again for the reply.
  std::chrono::milliseconds client_timeout = std::chrono::seconds(30);
  /// Longer than the 60 s of the usual proxies, so that they are the ones to hang up.
  std::chrono::milliseconds idle_timeout = std::chrono::seconds(75);
  /// After SIGTERM: how long to go on accepting, and how long to wait then for what was accepted.
  std::chrono::milliseconds drain_delay{0};
  std::chrono::milliseconds drain_timeout = std::chrono::seconds(30);
};

struct BatchSettings {
  int max_size = 16;
  /// How long a batch's first input may wait for more inputs.
  std::chrono::milliseconds delay{2};
};

struct Settings : General {
  std::vector<std::string> models{};  ///< Each is FILE or NAME=FILE.
  Options options{};                  ///< `threads` is the number of workers.
  ClassifierOptions classifier{.limits = {.decoders = Decoders::confined}};
  std::vector<std::string> model_settings{};  ///< Each is NAME.KEY=VALUE.
  Policy policy{};
  std::vector<std::string> named_policies{};  ///< Each is NAME=FILE.
  bool gate_passes_review = false;
  HttpSettings http{};
  BatchSettings batch{};
  /// Requests that have been read and not yet answered.
  int max_queue = 256;
  /// The most pictures in one request.
  int max_pictures = 64;
  /// The most pixels being decoded at once. 0 leaves it to fit_to_memory().
  std::int64_t max_pixels_in_flight = 0;
  std::chrono::milliseconds stall_timeout = std::chrono::seconds(60);
  /// Of one run of a model.
  std::chrono::milliseconds run_timeout = std::chrono::seconds(60);
  /// Less than the 60 s after which Misskey gives up, and takes the picture as safe.
  std::chrono::milliseconds misskey_timeout = std::chrono::seconds(45);
  std::filesystem::path token_file{};
};

options::Table server_flags(Settings& settings);

/// Sets the limits that were left to follow the memory that the process may use.
void fit_to_memory(Settings& settings, std::size_t memory);

}  // namespace infer::server
