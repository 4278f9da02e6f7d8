#include "report.h"

#include <fmt/core.h>

#include <algorithm>

#include "frontend/terminal.h"

namespace infer::cli {
namespace {

std::string kernel_text(const Plan::Step& step) {
  if (step.workspace_bytes == 0) return step.kernel;
  return fmt::format("{} ({})", step.kernel, bytes_text(step.workspace_bytes));
}

}  // namespace

void print_json(const Json& json) { fmt::print("{}\n", json.text()); }

Json step_json(const Plan::Step& step, bool timed) {
  Json json{{"name", step.name},     {"operation", step.operation},
            {"kernel", step.kernel}, {"type", step.type},
            {"shape", step.shape},   {"flops", static_cast<std::uint64_t>(step.flops)}};
  if (step.workspace_bytes > 0) json.add({{"workspace_bytes", step.workspace_bytes}});
  if (timed) json.add({{"ms", step.seconds * 1e3}});
  return json;
}

Json steps_json(const Plan& plan, bool timed) {
  Json steps = Json::array();
  for (const Plan::Step& step : plan.steps) steps.push(step_json(step, timed));
  return steps;
}

void print_steps(const Plan& plan, bool timed, double peak_gflops) {
  double total = 0;
  for (const Plan::Step& step : plan.steps) total += step.seconds;
  std::vector<std::vector<std::string>> rows{
      {"#", "operation", "kernel", "type", "output", "MFLOP"}};
  if (timed) rows[0].insert(rows[0].end(), {"ms", "share", "GFLOP/s"});
  if (peak_gflops > 0) rows[0].emplace_back("% of peak");
  rows[0].emplace_back("node");

  for (const Plan::Step& step : plan.steps) {
    const auto if_counted = [&](double value) {
      return step.flops > 0 ? fmt::format("{:.1f}", value) : "";
    };
    std::vector<std::string> row{std::to_string(rows.size()), step.operation,
                                 kernel_text(step),           step.type,
                                 shape_text(step.shape),      if_counted(step.flops / 1e6)};
    if (timed) {
      row.insert(row.end(), {fmt::format("{:.3f}", step.seconds * 1e3),
                             fmt::format("{:.1f}%", 100 * step.seconds / total),
                             if_counted(step.flops / step.seconds / 1e9)});
    }
    if (peak_gflops > 0) row.push_back(if_counted(step.flops / step.seconds / 1e7 / peak_gflops));
    row.push_back(step.name);
    rows.push_back(std::move(row));
  }
  print_table(rows, "><<<" + std::string(rows[0].size() - 5, '>') + "<", true);
}

void print_table(const std::vector<std::vector<std::string>>& rows, std::string_view alignment,
                 bool has_header) {
  std::vector<std::size_t> widths(alignment.size());
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      widths[i] = std::max(widths[i], text_width(printable(row[i])));
    }
  }
  for (const auto& row : rows) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string cell = printable(row[i]);
      const std::string padding(widths[i] - text_width(cell), ' ');
      line.append("  ").append(alignment[i] == '>' ? padding + cell : cell + padding);
    }
    line.erase(line.find_last_not_of(' ') + 1);
    fmt::print("{}\n", has_header && &row == rows.data() ? styled(line, Style::dim) : line);
  }
}

std::string shape_text(const Shape& shape) {
  std::string text;
  for (const std::int64_t dim : shape) {
    text.append(text.empty() ? "" : "x").append(dim < 0 ? "?" : std::to_string(dim));
  }
  return shape.empty() ? "scalar" : text;
}

std::string bytes_text(std::size_t bytes) {
  const double kibibytes = static_cast<double>(bytes) / 1024;
  return kibibytes < 1024 ? fmt::format("{:.1f} KiB", kibibytes)
                          : fmt::format("{:.2f} MiB", kibibytes / 1024);
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

}  // namespace infer::cli
