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

  [[nodiscard]] std::string text() const;

  Counters& requests;
  Counters& pictures;
  Counters& verdicts;
  Counters& fallbacks;
  // These are set when they are asked for.
  Counters& shed;
  Gauges& on_gpu;
  Gauges& queue_depth;
  Gauges& connections;
  Gauges& dropped_log_lines;

 private:
  using Histograms = prometheus::Family<prometheus::Histogram>;

  Histograms& request_seconds_;
  Histograms& stage_seconds_;
  Histograms& batch_size_;
};

}  // namespace infer::server
