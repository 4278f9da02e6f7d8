// infer doctor
#include <fmt/core.h>

#include <algorithm>

#include "arguments.h"
#include "frontend/terminal.h"
#include "report.h"

namespace infer::cli {
namespace {

using CheckResult = Check::Result;

const char* name_of(CheckResult result) {
  switch (result) {
    case CheckResult::ok: return "ok";
    case CheckResult::warning: return "warning";
    case CheckResult::failed: return "failed";
    case CheckResult::skipped: break;
  }
  return "skipped";
}

void print_as_json(const std::vector<Check>& checks, const Check* broken) {
  Json json{{"gpu_works", broken == nullptr}};
  if (broken != nullptr) {
    json.add(
        {{"broken",
          {{"name", broken->name}, {"reason", broken->findings.back()}, {"cure", broken->cure}}}});
  }
  Json list = Json::array();
  for (const Check& check : checks) {
    Json item{
        {"name", check.name}, {"result", name_of(check.result)}, {"findings", check.findings}};
    if (!check.cure.empty()) item.add({{"cure", check.cure}});
    list.push(item);
  }
  json.add({{"checks", list}});
  print_json(json);
}

void print_as_text(const std::vector<Check>& checks, const Check* broken) {
  std::vector<std::vector<std::string>> rows;
  for (const Check& check : checks) {
    rows.push_back({name_of(check.result), check.name});
    for (const std::string& finding : check.findings) {
      if (rows.back().size() > 2) rows.push_back({"", ""});
      rows.back().push_back(finding);
    }
    if (check.result == CheckResult::warning) rows.push_back({"", "", check.cure});
  }
  print_table(rows, "<<<", false);
  if (broken == nullptr) {
    fmt::print("\n{}\n", styled("The GPU works.", Style::green));
    return;
  }
  fmt::print("\n{} Models run on the CPU.\nCause: {}\nCure: {}\n",
             styled(fmt::format("The first broken link is '{}'.", broken->name), Style::red),
             printable(broken->findings.back()), broken->cure);
}

}  // namespace

Status doctor_command(const Arguments& arguments) {
  const std::vector<Check> checks = diagnose(arguments.options);
  const auto failed = std::ranges::find(checks, CheckResult::failed, &Check::result);
  const Check* broken = failed != checks.end() ? &*failed : nullptr;
  (arguments.json ? print_as_json : print_as_text)(checks, broken);
  const bool is_demanded = arguments.options.device.starts_with("cuda");
  return broken != nullptr && is_demanded ? Status::device_unavailable : Status::done;
}

}  // namespace infer::cli
