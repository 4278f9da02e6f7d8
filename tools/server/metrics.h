// Prometheus's text format, and the series that the server keeps.
#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "server/settings.h"

namespace infer::server {

/// A family of series. Safe to call from many threads. A label's values must come from a small set
/// that no client can extend.
class Metric {
 public:
  using Labels = std::vector<std::string>;
  enum class Kind { counter, gauge, histogram };

  Metric(Kind kind, std::string_view name, std::string_view help, Labels label_names = {},
         std::vector<double> bounds = {});

  /// Adds to a counter, sets a gauge, or is one observation of a histogram.
  void record(const Labels& labels, double value = 1);
  void record_time_since(const Labels& labels, Clock::time_point start);

  void print(std::string& text) const;

 private:
  struct Series {
    double value = 0;
    std::vector<std::uint64_t> buckets{};  ///< One for each bound, and one for the rest.
  };

  Kind kind_;
  std::string_view name_;
  std::string_view help_;
  Labels label_names_;
  std::vector<double> bounds_;
  mutable std::mutex mutex_;
  std::map<Labels, Series> series_;
};

struct Metrics {
  Metrics();
  [[nodiscard]] std::string text() const;

  Metric requests;
  Metric request_seconds;
  Metric stage_seconds;
  Metric batch_size;
  Metric pictures;
  Metric verdicts;
  Metric fallbacks;
  // These are set when they are asked for.
  Metric on_gpu;
  Metric queue_depth;
  Metric connections;
  Metric dropped_log_lines;
};

}  // namespace infer::server
