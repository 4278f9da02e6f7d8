// infer moderate MODEL IMAGE...
#include <fmt/format.h>

#include <map>

#include <nlohmann/json.hpp>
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

/// The columns of --csv, each with its place in the JSON result. A column for each rule follows.
constexpr std::pair<std::string_view, const char*> verdict_columns[] = {
    {"file", "/file"},
    {"verdict", "/verdict"},
    {"score", "/score"},
    {"rule", "/rule"},
    {"frames_seen", "/frames/seen"},
    {"frames_total", "/frames/total"},
    {"device", "/device"},
    {"error", "/error/code"},
    {"message", "/error/message"},
    {"view", "/view/name"},
    {"frame", "/frames/worst"},
    {"seconds", "/frames/seconds"},
    {"sha256", "/sha256"},
    {"format", "/format"},
    {"width", "/width"},
    {"height", "/height"},
    {"model_digest", "/model_digest"},
    {"policy_digest", "/policy_digest"}};

std::string csv_header(const Policy& policy) {
  std::vector<std::string> names;
  for (const auto& [name, place] : verdict_columns) names.emplace_back(name);
  for (const Rule& rule : policy.rules) names.push_back(csv_cell("score_" + rule.name));
  return fmt::to_string(fmt::join(names, ","));
}

std::string as_csv(const Json& json, const Policy& policy) {
  using Place = nlohmann::json::json_pointer;
  nlohmann::json result = nlohmann::json::parse(json.text());
  std::vector<std::string> cells;
  const auto add = [&](const nlohmann::json& value) {
    cells.push_back(value.is_string() ? csv_cell(value.get<std::string>())
                    : value.is_null() ? ""
                                      : fmt::to_string(value.get<double>()));
  };
  for (const auto& [name, place] : verdict_columns) add(result[Place(place)]);
  for (const Rule& rule : policy.rules) add(result["rule_scores"][as_utf8(rule.name)]);
  return fmt::format("{}\n", fmt::join(cells, ","));
}

/// The view and frame in which a rule fired, with a comma after each. Empty for the whole of a
/// still picture.
std::string place_text(const Moderation& result) {
  if (result.verdict == Verdict::allow || !result.score) return "";
  std::string text = result.view.name == "whole" ? "" : result.view.name + ", ";
  std::string moment = result.frames.total > 1 ? fmt::format("frame {} ", result.frames.worst) : "";
  if (result.frames.worst_seconds > 0)
    moment += fmt::format("at {:.2f} s ", result.frames.worst_seconds);
  return moment.empty() ? text : text + moment.substr(0, moment.size() - 1) + ", ";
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
  notes += result.error   ? std::string(code_of(*result.error))
           : result.match ? result.match->hash.substr(0, 16)
                          : result.placement.device;
  return fmt::format("{}  {:>6}  {}  {}\n",
                     styled(fmt::format("{:6}", to_string(result.verdict)), style),
                     result.score ? fmt::format("{:.1f}%", 100 * *result.score) : "-",
                     printable(file), styled("(" + notes + ")", Style::dim));
}

bool is_wanted(Verdict verdict, const Arguments& arguments) {
  return arguments.only.empty() || arguments.only.contains(verdict);
}

/// The copies that the flags ask for.
class Copies {
 public:
  Copies(const Arguments& arguments, PictureRun& pictures) : arguments_(arguments) {
    constexpr auto copies = OutputFolder::Contents::copies;
    if (!arguments.censor_dir.empty())
      censored_.emplace("--censor", arguments.censor_dir, copies, pictures.outputs(),
                        pictures.walk());
    if (!arguments.draw_dir.empty())
      drawn_.emplace("--draw", arguments.draw_dir, copies, pictures.outputs(), pictures.walk());
  }

  /// Empty if no copy is asked for.
  [[nodiscard]] PictureRun::Filter may_clash() const {
    if (!censored_ && !drawn_) return {};
    return [this](const PictureWalk::Entry& entry) {
      return (censored_ && censored_->is_taken(entry)) || (drawn_ && drawn_->is_taken(entry));
    };
  }

  /// Writes the copies, and adds each path to `written` under its key in a JSON result.
  void write(const PictureWalk::Entry& entry, PictureReader& picture, Moderator& moderator,
             const Moderation& result, Written& written) const {
    if (!is_wanted(result.verdict, arguments_)) return;
    const int frame = result.verdict == Verdict::allow ? 0 : result.frames.worst;
    const bool is_clean = result.verdict == Verdict::allow && result.frames.total == 1;
    if (censored_)
      written["censored"] =
          censored_->write(entry, is_clean ? draw(picture, {}) : moderator.censor(picture, frame));
    if (drawn_) written["drawn"] = drawn_->write(entry, moderator.draw(picture, frame));
  }

 private:
  const Arguments& arguments_;
  std::optional<OutputFolder> censored_;
  std::optional<OutputFolder> drawn_;
};

Moderation moderate(const PictureWalk::Entry& entry, Moderator& moderator, PictureRun& pictures,
                    const Copies& copies, Written& written) {
  std::optional<Moderation> result;
  std::string sha256;
  try {
    with_picture(
        entry, moderator.setup().limits,
        [&](PictureReader& picture) {
          const Budget::Loan room = pictures.make_room(picture);
          result = moderator.moderate(picture);
          if (result->error) throw Error(*result->error);
          copies.write(entry, picture, moderator, *result, written);
        },
        &sha256);
  } catch (const Error& error) {
    if (!result || result->verdict == Verdict::allow) return moderator.refuse(error, sha256);
    result->error = error;
  }
  return *result;
}

void report_lists(const Moderator::Lists& lists, const Arguments& arguments) {
  const auto& log = arguments.options.log;
  if (lists.blocked)
    log(LogLevel::debug, fmt::format("hashes on the block list: {}", *lists.blocked));
  if (lists.allowed)
    log(LogLevel::debug, fmt::format("hashes on the allow list: {}", *lists.allowed));
  for (const std::string& warning : lists.warnings) log(LogLevel::notice, warning);
}

struct Totals {
  std::map<Verdict, std::size_t> verdicts;
  std::size_t pictures = 0;
  std::size_t errors = 0;

  void count(Verdict verdict, bool has_error) {
    ++verdicts[verdict];
    ++pictures;
    errors += has_error ? 1 : 0;
  }

  std::string text() {
    return fmt::format("{} files: {} allow, {} review, {} block; {} with errors", pictures,
                       verdicts[Verdict::allow], verdicts[Verdict::review],
                       verdicts[Verdict::block], errors);
  }
};

}  // namespace

Status moderate_command(const Arguments& arguments) {
  PictureRun pictures(arguments, PictureWalk::Scope::audit);
  std::vector moderators(pictures.workers(), pictures.moderator(/*needs_all=*/true));
  const Policy& policy = moderators[0].policy();
  report_lists(moderators[0].lists(), arguments);
  const Copies copies(arguments, pictures);
  Totals totals;
  const auto examine = [&](const PictureWalk::Entry& entry, int worker) {
    Written written;
    const Moderation result = moderate(entry, moderators[worker], pictures, copies, written);
    Row row{"", result.error,
            std::bind_front(&Totals::count, &totals, result.verdict, result.error.has_value())};
    if (!is_wanted(result.verdict, arguments)) return row;
    if (!arguments.json && !arguments.csv) {
      row.text = as_text(entry.path, result);
      return row;
    }
    Json json = result_json(entry.path, result, moderators[worker]);
    for (const auto& [name, path] : written) json.add({{name, name_as_utf8(path)}});
    row.text = arguments.json ? json.text() + "\n" : as_csv(json, policy);
    return row;
  };
  const Status status = pictures.run(csv_header(policy), examine, copies.may_clash());
  const bool is_flagged =
      arguments.fail_on && totals.verdicts.lower_bound(*arguments.fail_on) != totals.verdicts.end();
  if (!arguments.quiet && (totals.pictures != 1 || !arguments.only.empty()))
    print_notice(totals.text());
  return pictures.finish(is_flagged ? Status::flagged : status);
}

}  // namespace infer::cli
