// infer moderate MODEL IMAGE...
#include <fmt/core.h>

#include "csv.h"
#include "picture_run.h"
#include "terminal.h"

namespace infer::cli {
namespace {

using server::Judgement;
using server::Verdict;

constexpr std::string_view csv_header =
    "file,verdict,score,rule,frames_seen,frames_total,device,error,message";

void print_as_csv(const Result& result) {
  const Judgement& judgement = *result.judgement;
  fmt::print("{},{},{},{},{},{},{},{},{}\n", csv_cell(result.file), to_string(judgement.verdict),
             judgement.score ? fmt::format("{}", *judgement.score) : "", csv_cell(judgement.rule),
             judgement.frames_seen, judgement.frames_total, result.placement.device,
             result.error ? result.error->code() : "",
             result.error ? csv_cell(result.error->what()) : "");
}

void print_as_text(const Result& result) {
  const Judgement& judgement = *result.judgement;
  const Style style = judgement.verdict == Verdict::allow   ? Style::green
                      : judgement.verdict == Verdict::block ? Style::red
                                                            : Style::yellow;
  std::string notes = judgement.rule.empty() ? "" : printable(judgement.rule) + ", ";
  if (judgement.frames_total > 1) {
    notes += fmt::format("{} of {} frames, ", judgement.frames_seen, judgement.frames_total);
  }
  notes += result.error ? result.error->code() : result.placement.device;
  fmt::print("{}  {:>6}  {}  {}\n",
             styled(fmt::format("{:6}", to_string(judgement.verdict)), style),
             judgement.score ? fmt::format("{:.1f}%", 100 * *judgement.score) : "-",
             printable(result.file), styled("(" + notes + ")", Style::dim));
  if (result.error) print_error(result.error->what());
}

}  // namespace

Status moderate_command(const Arguments& arguments) {
  ClassifierOptions every_class = arguments.classifier;
  every_class.top = 0;
  PictureRun pictures(arguments, every_class);
  const server::Policy policy = make_policies(arguments.policy, {&pictures.labels(), 1})[0];
  if (policy.rules.empty()) {
    throw Error(ErrorCode::bad_config,
                fmt::format("{}: {}", arguments.model, server::no_policy_advice));
  }
  return pictures.run(&policy, {csv_header, print_as_csv, print_as_text});
}

}  // namespace infer::cli
