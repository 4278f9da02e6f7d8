#include "server/metrics.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <iterator>

namespace infer::server {
namespace {

using enum Metric::Kind;

std::vector<double> time_bounds() {
  return {0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10};
}

std::string escaped(std::string_view value) {
  std::string text;
  for (const char c : value) {
    if (c == '\\' || c == '"' || c == '\n') text += '\\';
    text += c == '\n' ? 'n' : c;
  }
  return text;
}

}  // namespace

Metric::Metric(Kind kind, std::string_view name, std::string_view help, Labels label_names,
               std::vector<double> bounds)
    : kind_(kind),
      name_(name),
      help_(help),
      label_names_(std::move(label_names)),
      bounds_(std::move(bounds)) {}

void Metric::record(const Labels& labels, double value) {
  const std::scoped_lock lock(mutex_);
  Series& series = series_[labels];
  series.value = kind_ == gauge ? value : series.value + value;
  if (kind_ != histogram) return;
  series.buckets.resize(bounds_.size() + 1);
  ++series.buckets[std::ranges::lower_bound(bounds_, value) - bounds_.begin()];
}

void Metric::record_time_since(const Labels& labels, Clock::time_point start) {
  record(labels, std::chrono::duration<double>(Clock::now() - start).count());
}

void Metric::print(std::string& text) const {
  constexpr std::array kind_names{"counter", "gauge", "histogram"};
  const auto end = std::back_inserter(text);
  fmt::format_to(end, "# HELP {0} {1}\n# TYPE {0} {2}\n", name_, help_,
                 kind_names.at(static_cast<std::size_t>(kind_)));
  const std::scoped_lock lock(mutex_);
  for (const auto& [values, series] : series_) {
    std::string labels;
    for (std::size_t i = 0; i < values.size(); ++i) {
      labels += fmt::format("{}{}=\"{}\"", i > 0 ? "," : "", label_names_[i], escaped(values[i]));
    }
    const std::string braced = labels.empty() ? "" : "{" + labels + "}";
    if (kind_ != histogram) {
      fmt::format_to(end, "{}{} {}\n", name_, braced, series.value);
      continue;
    }
    std::uint64_t count = 0;
    for (std::size_t i = 0; i < series.buckets.size(); ++i) {
      count += series.buckets[i];
      fmt::format_to(end, "{}_bucket{{{},le=\"{}\"}} {}\n", name_, labels,
                     i < bounds_.size() ? fmt::format("{}", bounds_[i]) : "+Inf", count);
    }
    fmt::format_to(end, "{0}_sum{1} {2}\n{0}_count{1} {3}\n", name_, braced, series.value, count);
  }
}

Metrics::Metrics()
    : requests(counter, "infer_requests_total", "Requests answered.", {"route", "status"}),
      request_seconds(histogram, "infer_request_seconds",
                      "From a request's first byte until its reply is ready.", {"route"},
                      time_bounds()),
      stage_seconds(histogram, "infer_stage_seconds", "Time spent in each stage.", {"stage"},
                    time_bounds()),
      batch_size(histogram, "infer_batch_size", "Inputs in one run of a model.", {"model"},
                 {1, 2, 4, 8, 16, 32, 64}),
      pictures(counter, "infer_pictures_total", "Pictures, by ok or by the code of their error.",
               {"model", "outcome"}),
      verdicts(counter, "infer_verdicts_total", "Pictures moderated.", {"model", "verdict"}),
      fallbacks(counter, "infer_fallbacks_total",
                "Times that a model lost its GPU or failed on it.", {"model"}),
      on_gpu(gauge, "infer_on_gpu", "1 if the model runs on a GPU.", {"model"}),
      queue_depth(gauge, "infer_queue_depth", "Requests that are read and not yet answered."),
      connections(gauge, "infer_connections", "Open connections."),
      dropped_log_lines(gauge, "infer_dropped_log_lines", "Lines that the log's reader missed.") {}

std::string Metrics::text() const {
  std::string text;
  for (const Metric* metric :
       {&requests, &request_seconds, &stage_seconds, &batch_size, &pictures, &verdicts, &fallbacks,
        &on_gpu, &queue_depth, &connections, &dropped_log_lines}) {
    metric->print(text);
  }
  return text;
}

}  // namespace infer::server
