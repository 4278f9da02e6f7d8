// infer moderate MODEL IMAGE...
#include <fmt/core.h>

#include "csv.h"
#include "frontend/result.h"
#include "frontend/terminal.h"
#include "picture_file.h"
#include "picture_run.h"

namespace infer::cli {
namespace {

constexpr std::string_view csv_header =
    "file,verdict,score,rule,frames_seen,frames_total,device,error,message";

std::string as_csv(std::string_view file, const Moderation& result) {
  return fmt::format("{},{},{},{},{},{},{},{},{}\n", csv_cell(file), to_string(result.verdict),
                     result.score ? fmt::format("{}", *result.score) : "", csv_cell(result.rule),
                     result.frames.seen, result.frames.total, result.placement.device,
                     result.error ? code_of(*result.error) : "",
                     result.error ? csv_cell(result.error->what()) : "");
}

std::string as_text(std::string_view file, const Moderation& result) {
  const Style style = result.verdict == Verdict::allow   ? Style::green
                      : result.verdict == Verdict::block ? Style::red
                                                         : Style::yellow;
  std::string notes = result.rule.empty() ? "" : printable(result.rule) + ", ";
  if (result.frames.total > 1) {
    notes += fmt::format("{} of {} frames, ", result.frames.seen, result.frames.total);
  }
  notes += result.error ? code_of(*result.error) : result.placement.device;
  return fmt::format("{}  {:>6}  {}  {}\n",
                     styled(fmt::format("{:6}", to_string(result.verdict)), style),
                     result.score ? fmt::format("{:.1f}%", 100 * *result.score) : "-",
                     printable(file), styled("(" + notes + ")", Style::dim));
}

Moderation moderate(const PictureWalk::Entry& entry, Moderator& moderator) {
  Moderation result;
  try {
    with_picture(entry, moderator.setup().limits,
                 [&](PictureReader& picture) { result = moderator.moderate(picture); });
  } catch (const Error& error) {
    return moderator.refuse(error);
  }
  if (result.error) result.error = named_after(entry, *result.error);
  return result;
}

}  // namespace

Status moderate_command(const Arguments& arguments) {
  PictureRun pictures(arguments);
  const Classifier classifier(pictures.model(), arguments.classifier);
  const Policy policy = settle_policies(arguments.policy, {&classifier.setup().labels, 1})[0];
  if (policy.rules.empty()) {
    throw Error(ErrorCode::bad_config, fmt::format("{}: {}", arguments.model, no_policy_advice));
  }
  std::vector moderators(pictures.workers(), Moderator(classifier, policy));
  return pictures.run(csv_header, [&](const PictureWalk::Entry& entry, int worker) {
    const Moderation result = moderate(entry, moderators[worker]);
    return Row{arguments.json ? json_line(entry.path, result) + "\n"
                              : (arguments.csv ? as_csv : as_text)(entry.path, result),
               result.error};
  });
}

}  // namespace infer::cli
