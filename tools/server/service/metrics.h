// The series that the server keeps. Safe to use from many threads.
#pragma once

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>

#include <string>

#include "server/settings.h"

namespace infer::server {

/// A label's values must come from a small set that no client can extend.
class Metrics {
  prometheus::Registry registry_;

 public:
  using Counters = prometheus::Family<prometheus::Counter>;
  using Gauges = prometheus::Family<prometheus::Gauge>;

  Metrics();

  // These observe the time from `start` until now.
  void time_request(const std::string& route, Clock::time_point start);
  void time_stage(const std::string& stage, Clock::time_point start);
  void time_run(const std::string& model, std::size_t inputs, Clock::time_point start);

  /// Starts the series at 0, so that the first verdict shows as a rise.
  void expect_verdicts(const std::string& model, const std::string& policy, const Policy& rules);
  void count_verdict(const std::string& model, const std::string& policy, const Moderation& result);

  [[nodiscard]] std::string text() const;

  Counters& requests;
  Counters& pictures;
  Counters& fallbacks;
  Counters& reloads;
  Gauges& last_reload_succeeded;
  Gauges& list_entries;
  // These are updated when /metrics is requested.
  Counters& shed;
  Gauges& on_gpu;
  Gauges& queue_depth;
  Gauges& connections;
  Gauges& dropped_log_lines;

 private:
  using Histograms = prometheus::Family<prometheus::Histogram>;

  Counters& verdicts_;
  Counters& rule_verdicts_;
  Histograms& rule_scores_;
  Histograms& request_seconds_;
  Histograms& stage_seconds_;
  Histograms& batch_size_;
};

}  // namespace infer::server
