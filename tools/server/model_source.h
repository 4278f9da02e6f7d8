#pragma once

#include <filesystem>
#include <string>

#include "infer/infer.h"
#include "server/log.h"
#include "server/metrics.h"
#include "server/settings.h"

namespace infer::server {

/// All that it takes to load a model for serving, and to report on it.
struct ModelSource {
  std::string name;
  std::filesystem::path file;
  Options options;
  ClassifierOptions classifier;
  BatchSettings batch;
  Log& log;
  Metrics& metrics;

  [[nodiscard]] bool may_use_cpu() const {
    return options.device == "auto" || options.device == "cpu";
  }

  /// Counts a run of `inputs` that began at `start` and has just ended.
  void record_run(std::size_t inputs, Clock::time_point start) const {
    metrics.stage_seconds.record_time_since({"infer"}, start);
    metrics.batch_size.record({name}, static_cast<double>(inputs));
  }
};

}  // namespace infer::server
