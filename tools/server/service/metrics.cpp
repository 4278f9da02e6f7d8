#include "server/service/metrics.h"

#include <prometheus/text_serializer.h>

namespace infer::server {
namespace {

using prometheus::BuildCounter;
using prometheus::BuildGauge;
using prometheus::BuildHistogram;
using Bounds = prometheus::Histogram::BucketBoundaries;

void observe_since(Clock::time_point start, prometheus::Family<prometheus::Histogram>& family,
                   const prometheus::Labels& labels) {
  const Bounds bounds{0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05,
                      0.1,    0.25,  0.5,    1,     2.5,  5,     10};
  family.Add(labels, bounds).Observe(std::chrono::duration<double>(Clock::now() - start).count());
}

template <typename Builder>
auto& family(Builder builder, prometheus::Registry& registry, const char* name, const char* help) {
  return builder.Name(name).Help(help).Register(registry);
}

}  // namespace

Metrics::Metrics()
    : requests(family(BuildCounter(), registry_, "infer_requests_total", "Requests answered.")),
      pictures(family(BuildCounter(), registry_, "infer_pictures_total",
                      "Pictures, by ok or by the code of their error.")),
      fallbacks(family(BuildCounter(), registry_, "infer_fallbacks_total",
                       "Times that a model lost its GPU or failed on it.")),
      reloads(
          family(BuildCounter(), registry_, "infer_reloads_total", "Reloads, by ok or failed.")),
      last_reload_succeeded(family(BuildGauge(), registry_, "infer_last_reload_successful",
                                   "0 while earlier files serve in place of the present ones.")),
      list_entries(family(BuildGauge(), registry_, "infer_list_entries",
                          "Distinct hashes on each list, and on both.")),
      shed(family(BuildCounter(), registry_, "infer_shed_total",
                  "Connections and uploads that were cut for want of room.")),
      on_gpu(family(BuildGauge(), registry_, "infer_on_gpu", "1 if the model runs on a GPU.")),
      queue_depth(family(BuildGauge(), registry_, "infer_queue_depth",
                         "Requests that are read and not yet answered.")),
      connections(family(BuildGauge(), registry_, "infer_connections", "Open connections.")),
      dropped_log_lines(family(BuildGauge(), registry_, "infer_dropped_log_lines",
                               "Lines that the log's reader missed.")),
      verdicts_(family(BuildCounter(), registry_, "infer_verdicts_total", "Pictures moderated.")),
      rule_verdicts_(family(BuildCounter(), registry_, "infer_rule_verdicts_total",
                            "Pictures moderated, by the rule that decided.")),
      rule_scores_(family(BuildHistogram(), registry_, "infer_rule_score",
                          "Each rule's highest score in a picture.")),
      request_seconds_(family(BuildHistogram(), registry_, "infer_request_seconds",
                              "From a request's first byte until its reply is ready.")),
      stage_seconds_(
          family(BuildHistogram(), registry_, "infer_stage_seconds", "Time spent in each stage.")),
      batch_size_(family(BuildHistogram(), registry_, "infer_batch_size",
                         "Inputs in one run of a model.")) {
  for (const char* outcome : {"ok", "failed"}) reloads.Add({{"outcome", outcome}});
  last_reload_succeeded.Add({}).Set(1);
}

void Metrics::expect_verdicts(const std::string& model, const std::string& policy,
                              const Policy& rules) {
  for (const char* verdict : {"allow", "review", "block"})
    verdicts_.Add({{"model", model}, {"verdict", verdict}});
  for (const Rule& rule : rules.rules) {
    if (rule.review)
      rule_verdicts_.Add({{"policy", policy}, {"rule", rule.name}, {"verdict", "review"}});
    if (rule.block)
      rule_verdicts_.Add({{"policy", policy}, {"rule", rule.name}, {"verdict", "block"}});
  }
}

void Metrics::count_verdict(const std::string& model, const std::string& policy,
                            const Moderation& result) {
  const std::string verdict(to_string(result.verdict));
  verdicts_.Add({{"model", model}, {"verdict", verdict}}).Increment();
  rule_verdicts_
      .Add({{"policy", policy},
            {"rule", result.rule.empty() ? "none" : result.rule},
            {"verdict", verdict}})
      .Increment();
  const Bounds bounds{0.01, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99};
  for (const auto& [rule, score] : result.rule_scores)
    rule_scores_.Add({{"policy", policy}, {"rule", rule}}, bounds).Observe(score);
}

void Metrics::time_request(const std::string& route, Clock::time_point start) {
  observe_since(start, request_seconds_, {{"route", route}});
}

void Metrics::time_stage(const std::string& stage, Clock::time_point start) {
  observe_since(start, stage_seconds_, {{"stage", stage}});
}

void Metrics::time_run(const std::string& model, std::size_t inputs, Clock::time_point start) {
  time_stage("infer", start);
  batch_size_.Add({{"model", model}}, Bounds{1, 2, 4, 8, 16, 32, 64})
      .Observe(static_cast<double>(inputs));
}

std::string Metrics::text() const {
  return prometheus::TextSerializer().Serialize(registry_.Collect());
}

}  // namespace infer::server
