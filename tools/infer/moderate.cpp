// infer moderate MODEL IMAGE...
#include <fmt/core.h>

#include <map>

#include "base/text.h"
#include "csv.h"
#include "frontend/result.h"
#include "frontend/terminal.h"
#include "output_folder.h"
#include "picture_file.h"
#include "picture_run.h"

namespace infer::cli {
namespace {

using Written = std::map<std::string_view, std::string>;

constexpr auto scope = PictureWalk::Scope::audit;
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

/// The copies that the flags ask for.
class Copies {
 public:
  explicit Copies(const Arguments& arguments) {
    using enum OutputFolder::Contents;
    if (!arguments.censor_dir.empty())
      censored_.emplace(arguments.censor_dir, censored, arguments.inputs, scope);
    if (!arguments.draw_dir.empty())
      drawn_.emplace(arguments.draw_dir, drawings, arguments.inputs, scope);
  }

  /// Adds each file's path to `written`, under its name in a result.
  void write(const PictureWalk::Entry& entry, PictureReader& picture, Moderator& moderator,
             const Moderation& result, Written& written) const {
    const bool is_clean = result.verdict == Verdict::allow && result.frames.total == 1;
    if (censored_)
      written["censored"] =
          censored_->write(entry, is_clean ? draw(picture, {}) : moderator.censor(picture));
    if (drawn_) written["drawn"] = drawn_->write(entry, moderator.draw(picture));
  }

 private:
  std::optional<OutputFolder> censored_;
  std::optional<OutputFolder> drawn_;
};

Moderation moderate(const PictureWalk::Entry& entry, Moderator& moderator, PictureRun& pictures,
                    const Copies& copies, Written& written) {
  std::optional<Moderation> result;
  try {
    with_picture(entry, moderator.setup().limits, [&](PictureReader& picture) {
      const Budget::Loan room = pictures.make_room(picture);
      result = moderator.moderate(picture);
      if (result->error) throw Error(*result->error);
      copies.write(entry, picture, moderator, *result, written);
    });
  } catch (const Error& error) {
    if (!result || result->verdict == Verdict::allow) return moderator.refuse(error);
    result->error = error;
  }
  return *result;
}

}  // namespace

Status moderate_command(const Arguments& arguments) {
  PictureRun pictures(arguments, scope);
  const Predictor predictor(pictures.model(), arguments.classifier);
  const Policy policy = settle_policies(arguments.policy, {&predictor.setup().labels, 1})[0];
  if (policy.rules.empty()) {
    throw Error(ErrorCode::bad_config, fmt::format("{}: {}", arguments.model, no_policy_advice));
  }
  std::vector moderators(pictures.workers(), Moderator(predictor, policy));
  const Copies copies(arguments);
  return pictures.run(csv_header, [&](const PictureWalk::Entry& entry, int worker) {
    Written written;
    const Moderation result = moderate(entry, moderators[worker], pictures, copies, written);
    if (!arguments.json)
      return Row{(arguments.csv ? as_csv : as_text)(entry.path, result), result.error};
    Json json = result_json(entry.path, result, predictor.setup().task);
    for (const auto& [name, path] : written) json.add({{name, name_as_utf8(path)}});
    return Row{json.text() + "\n", result.error};
  });
}

}  // namespace infer::cli
