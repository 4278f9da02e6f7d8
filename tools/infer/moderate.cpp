// infer moderate MODEL IMAGE...
#include <fmt/core.h>

#include "base/text.h"
#include "csv.h"
#include "frontend/result.h"
#include "frontend/terminal.h"
#include "picture_file.h"
#include "picture_run.h"

namespace infer::cli {
namespace {

constexpr std::string_view csv_header =
    "file,verdict,score,rule,frames_seen,frames_total,device,error,message,view,frame,seconds";

std::string as_csv(std::string_view file, const Moderation& result) {
  const std::string place = result.views == 0
                                ? ",,"
                                : fmt::format("{},{},{:g}", csv_cell(result.view.name),
                                              result.frames.worst, result.frames.worst_seconds);
  return fmt::format("{},{},{},{},{},{},{},{},{},{}\n", csv_cell(name_as_utf8(file)),
                     to_string(result.verdict),
                     result.score ? fmt::format("{}", *result.score) : "", csv_cell(result.rule),
                     result.frames.seen, result.frames.total, result.placement.device,
                     result.error ? code_of(*result.error) : "",
                     result.error ? csv_cell(result.error->what()) : "", place);
}

/// Where a rule fired, with a comma after each part. Nothing for the whole of a still picture.
std::string place_text(const Moderation& result) {
  if (result.verdict == Verdict::allow || !result.score) return "";
  std::string text = result.view.name == "whole" ? "" : result.view.name + ", ";
  if (result.frames.total > 1) text += fmt::format("frame {}", result.frames.worst);
  if (result.frames.worst_seconds > 0)
    text += fmt::format(" at {:.2f} s", result.frames.worst_seconds);
  return result.frames.total > 1 ? text + ", " : text;
}

std::string as_text(std::string_view file, const Moderation& result) {
  const Style style = result.verdict == Verdict::allow   ? Style::green
                      : result.verdict == Verdict::block ? Style::red
                                                         : Style::yellow;
  std::string notes = result.rule.empty() ? "" : printable(result.rule) + ", ";
  notes += place_text(result);
  if (result.frames.total > 1) {
    notes += fmt::format("{} of {} frames, ", result.frames.seen, result.frames.total);
  }
  notes += result.error ? code_of(*result.error) : result.placement.device;
  return fmt::format("{}  {:>6}  {}  {}\n",
                     styled(fmt::format("{:6}", to_string(result.verdict)), style),
                     result.score ? fmt::format("{:.1f}%", 100 * *result.score) : "-",
                     printable(file), styled("(" + notes + ")", Style::dim));
}

Moderation moderate(const PictureWalk::Entry& entry, Moderator& moderator, PictureRun& pictures) {
  Moderation result;
  try {
    with_picture(entry, moderator.setup().limits, [&](PictureReader& picture) {
      const Budget::Loan room = pictures.make_room(picture);
      result = moderator.moderate(picture);
    });
  } catch (const Error& error) {
    return moderator.refuse(error);
  }
  if (result.error) result.error = named_after(entry, *result.error);
  return result;
}

}  // namespace

Status moderate_command(const Arguments& arguments) {
  PictureRun pictures(arguments, PictureWalk::Scope::audit);
  const Classifier classifier(pictures.model(), arguments.classifier);
  const Policy policy = settle_policies(arguments.policy, {&classifier.setup().labels, 1})[0];
  if (policy.rules.empty()) {
    throw Error(ErrorCode::bad_config, fmt::format("{}: {}", arguments.model, no_policy_advice));
  }
  std::vector moderators(pictures.workers(), Moderator(classifier, policy));
  return pictures.run(csv_header, [&](const PictureWalk::Entry& entry, int worker) {
    const Moderation result = moderate(entry, moderators[worker], pictures);
    return Row{arguments.json ? result_json(entry.path, result).text() + "\n"
                              : (arguments.csv ? as_csv : as_text)(entry.path, result),
               result.error};
  });
}

}  // namespace infer::cli
