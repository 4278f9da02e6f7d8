#include "evaluate/findings.h"

#include <fmt/core.h>

#include "base/text.h"
#include "frontend/terminal.h"
#include "report.h"

namespace infer::cli {
namespace {

using Rows = std::vector<std::vector<std::string>>;

Json share_json(Share share) {
  if (share.of == 0) return {};
  const auto [low, high] = share.interval();
  return {{"value", share.value()},
          {"low", low},
          {"high", high},
          {"count", share.count},
          {"of", share.of}};
}

Json counts_json(const Counts& counts) {
  return {
      {"allow", counts.verdicts[0]}, {"review", counts.verdicts[1]}, {"block", counts.verdicts[2]}};
}

Json tally_json(const Tally& tally) {
  const auto& [good, bad] = tally;
  return {{"good", counts_json(good)},
          {"bad", counts_json(bad)},
          {"unscored", {{"good", good.unscored}, {"bad", bad.unscored}}},
          {"recall", share_json(bad.flagged())},
          {"false_alarms", share_json(good.flagged())},
          {"block_recall", share_json(bad.blocked())},
          {"false_blocks", share_json(good.blocked())}};
}

std::string share_text(Share share) {
  if (share.of == 0) return "-";
  const auto [low, high] = share.interval();
  return fmt::format("{:.1f}% ({:.1f} to {:.1f})", 100 * share.value(), 100 * low, 100 * high);
}

void print_heading(const std::string& title) { fmt::print("\n{}\n", styled(title, Style::bold)); }

void print_tally(const Tally& tally) {
  Rows rows{{"", "allow", "review", "block", "unscored", "flagged", "", "blocked"}};
  for (const auto& [name, counts, meaning] :
       {std::tuple("good", tally.good, "false alarms"), std::tuple("bad", tally.bad, "recall")}) {
    if (counts.all() == 0) continue;
    const auto [allow, review, block] = counts.verdicts;
    rows.push_back({name, std::to_string(allow), std::to_string(review), std::to_string(block),
                    std::to_string(counts.unscored), share_text(counts.flagged()), meaning,
                    share_text(counts.blocked())});
  }
  print_table(rows, "<>>>>><>", true);
}

std::string target_text(const Target& target) {
  const bool blocks = target.level == Verdict::block;
  return fmt::format("{} {:g}%",
                     target.is_for_recall ? (blocks ? "a block recall of" : "a recall of")
                     : blocks             ? "false blocks of at most"
                                          : "false alarms of at most",
                     100 * target.share);
}

void print_tuning(const Tuning& tuning) {
  std::string heading;
  for (const Target& target : tuning.targets)
    heading += (heading.empty() ? "For " : " and ") + target_text(target);
  print_heading(heading);
  if (tuning.policy) {
    print_tally(tuning.tally);
    if (tuning.review_threshold)
      fmt::print("  The review threshold is {}.\n", *tuning.review_threshold);
    if (tuning.block_threshold)
      fmt::print("  The block threshold is {}.\n", *tuning.block_threshold);
    fmt::print("  The policy:\n  {}\n", printable(to_json(*tuning.policy)));
  }
  if (!tuning.doubt.empty()) fmt::print("  {}\n", styled(tuning.doubt, Style::yellow));
}

void print_rival(const Rival& rival) {
  print_heading(fmt::format("The other differs on {} of {} pictures", rival.disagreements.size(),
                            rival.shared));
  print_tally(rival.tally);
  Rows rows{{"this", "other", "is", "file"}};
  for (const auto& [picture, verdict, other] : rival.disagreements) {
    rows.push_back({std::string(to_string(verdict)), std::string(to_string(other)),
                    picture->is_bad ? "bad" : "good", picture->file});
  }
  if (rows.size() > 1) print_table(rows, "<<<<", true);
}

}  // namespace

void print_as_text(const Evaluation& evaluation) {
  fmt::print("{}  {}\n", styled("Verdicts", Style::bold),
             styled("(with 95% intervals)", Style::dim));
  print_tally(evaluation.trial.tally());
  print_heading("By the shorter side");
  Rows rows{{"pixels", "good", "false alarms", "bad", "recall"}};
  for (const auto& [from, to, tally] : evaluation.trial.by_size()) {
    rows.push_back({to > 0 ? fmt::format("{} to {}", from, to) : fmt::format("from {}", from),
                    std::to_string(tally.good.all()), share_text(tally.good.flagged()),
                    std::to_string(tally.bad.all()), share_text(tally.bad.flagged())});
  }
  print_table(rows, "<>>>>", true);
  if (evaluation.tuning) print_tuning(*evaluation.tuning);
  if (evaluation.rival) print_rival(*evaluation.rival);
}

void print_as_json(const Evaluation& evaluation) {
  Json json = tally_json(evaluation.trial.tally());
  Json sizes = Json::array();
  for (const auto& [from, to, tally] : evaluation.trial.by_size()) {
    Json size = tally_json(tally);
    size.add({{"from", from}, {"to", to > 0 ? Json(to) : Json()}});
    sizes.push(size);
  }
  json.add({{"sizes", sizes}});
  if (const auto& tuning = evaluation.tuning) {
    Json tuned = tuning->policy ? tally_json(tuning->tally) : Json::object();
    tuned.add({{"threshold", tuning->review_threshold},
               {"block_threshold", tuning->block_threshold},
               {"policy", tuning->policy ? Json::of_text(to_json(*tuning->policy)) : Json()},
               {"doubt", tuning->doubt.empty() ? Json() : Json(tuning->doubt)}});
    json.add({{"tuned", tuned}});
  }
  if (const auto& rival = evaluation.rival) {
    Json differing = Json::array();
    for (const auto& [picture, verdict, other] : rival->disagreements) {
      differing.push({{"file", name_as_utf8(picture->file)},
                      {"bad", picture->is_bad},
                      {"verdict", to_string(verdict)},
                      {"other", to_string(other)}});
    }
    json.add({{"other", tally_json(rival->tally)},
              {"compared", rival->shared},
              {"disagreements", differing}});
  }
  print_json(json);
}

}  // namespace infer::cli
