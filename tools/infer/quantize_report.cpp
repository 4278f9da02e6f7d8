#include "quantize_report.h"

#include <fmt/format.h>

#include <array>
#include <map>

#include "base/text.h"
#include "frontend/terminal.h"

namespace infer::cli {
namespace {

using quantize::QuantizedModel;

std::string_view to_string(QuantizedModel::FloatLayer::Reason reason) {
  return std::array{"head", "gate", "sensitive"}.at(static_cast<std::size_t>(reason));
}

double share_agreeing(const Comparison& comparison) {
  return static_cast<double>(comparison.agreeing) / static_cast<double>(comparison.pictures);
}

std::string layers_text(const QuantizedModel& model) {
  std::map<std::string_view, int> counts;
  for (const auto& layer : model.float_layers) ++counts[to_string(layer.reason)];
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [reason, count] : counts) parts.push_back(fmt::format("{} {}", reason, count));
  return fmt::format("{} in int8, {} in float ({})", model.integer_layers,
                     model.float_layers.size(), fmt::join(parts, ", "));
}

}  // namespace

void print_report_as_json(const QuantizeReport& report) {
  const Comparison& comparison = report.comparison;
  Json float_layers = Json::array();
  for (const auto& [name, reason] : report.model.float_layers) {
    float_layers.push({{"name", name}, {"reason", to_string(reason)}});
  }
  Json changes = report.has_policy ? Json::array() : Json();
  for (const auto& [file, before, after] : comparison.changed_verdicts) {
    changes.push(
        {{"file", name_as_utf8(file)}, {"fp32", to_string(before)}, {"int8", to_string(after)}});
  }
  Json json{{"output", report.output}};
  add_placement(json, report.placement);
  json.add(
      {{"threads", report.threads},
       {"pictures", {{"calibration", report.calibration_pictures}, {"aside", comparison.pictures}}},
       {"int8_layers", report.model.integer_layers},
       {"float_layers", float_layers},
       {"agreement", share_agreeing(comparison)},
       {"drift", comparison.drift},
       {"changed_verdicts", changes},
       {"bytes", {{"fp32", report.float_bytes}, {"int8", report.model.file.size()}}},
       {"median_ms", {{"fp32", comparison.ms_before}, {"int8", comparison.ms_after}}},
       {"errors", report.errors}});
  print_json(json);
}

void print_report_as_text(const QuantizeReport& report) {
  constexpr std::size_t most_listed = 10;
  const auto& [pictures, agreeing, drift, changes, ms_before, ms_after] = report.comparison;
  const std::size_t bytes = report.model.file.size();
  std::vector<std::vector<std::string>> rows{
      {"pictures",
       fmt::format("{} to calibrate, {} kept aside", report.calibration_pictures, pictures)},
      {"layers", layers_text(report.model)},
      {"agreement", fmt::format("{:.1f}% keep their best class ({} of {})",
                                100 * share_agreeing(report.comparison), agreeing, pictures)},
      {"drift", fmt::format("{:.3f} of the probability moves, on average", drift)}};
  if (report.has_policy) {
    rows.push_back({"verdicts", fmt::format("{} of {} change", changes.size(), pictures)});
  }
  for (const auto& [file, before, after] :
       std::span(changes).first(std::min(changes.size(), most_listed))) {
    rows.push_back(
        {"", fmt::format("{:6} -> {:6}  {}", to_string(before), to_string(after), file)});
  }
  if (changes.size() > most_listed) rows.push_back({"", "... (--json lists them all)"});
  rows.push_back(
      {"size", fmt::format("{} in fp32 -> {}", bytes_text(report.float_bytes), bytes_text(bytes))});
  rows.push_back({"time", fmt::format("{:.2f} ms in fp32 -> {:.2f} ms, {:.2f}x the speed",
                                      ms_before, ms_after, ms_before / ms_after)});
  fmt::print("{}  {}\n", styled(printable(report.output), Style::bold),
             styled(fmt::format("({}, threads: {})", report.placement.device, report.threads),
                    Style::dim));
  print_table(rows, "<<", false);
}

}  // namespace infer::cli
