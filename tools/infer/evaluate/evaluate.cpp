// infer evaluate MODEL --good DIR --bad DIR
#include <map>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "evaluate/findings.h"
#include "frontend/terminal.h"
#include "picture_file.h"
#include "picture_run.h"

namespace infer::cli {
namespace {

namespace fs = std::filesystem;

/// Each test tells a file that `infer evaluate` wrote from any other.
void reserve_files(const Arguments& arguments, Outputs& outputs) {
  outputs.reserve("--save", arguments.evaluation.save, holds_evidence);
  outputs.reserve("--output", arguments.output, [](const std::string& path) {
    const std::string text = read_text_file(path);
    return text == to_json(parse_policy(text)) + "\n";
  });
  outputs.reserve("--report", arguments.evaluation.report, is_report_page);
}

void check_flags(const Arguments& arguments, bool replays) {
  const Arguments::Evaluation& own = arguments.evaluation;
  const auto refuse_if = [](bool is_so, std::string_view message) {
    if (is_so) fail(ErrorCode::bad_argument, "{}", message);
  };
  refuse_if(replays && (!arguments.inputs.empty() || !arguments.other_models.empty()),
            "stored results take no --good, --bad or --model");
  refuse_if(!replays && arguments.inputs.empty(),
            "give --good DIR, --bad DIR or both; or for MODEL, a file just as --save wrote it");
  refuse_if(own.recall && own.false_alarms, "--recall excludes --false-alarms");
  refuse_if(!arguments.output.empty() && !own.recall && !own.false_alarms,
            "--output requires --recall or --false-alarms");
  for (std::error_code error; const std::string& input : arguments.inputs) {
    if (input != "-" && !fs::exists(input, error))
      fail(ErrorCode::io_error, "{}: there is no such folder", input);
  }
}

Status gather(PictureRun& pictures, const Arguments& arguments, Evidence& evidence) {
  std::vector moderators(pictures.workers(), pictures.moderator(/*needs_all=*/false));
  evidence.models = {moderators[0].jurors().begin(), moderators[0].jurors().end()};
  evidence.policy = moderators[0].policy();
  return pictures.run("", [&](const PictureWalk::Entry& entry, int worker) {
    Evidence::Picture picture{entry.path, entry.argument >= arguments.evaluation.good.size()};
    Observation& observation = picture.observation;
    try {
      const auto observe = [&](PictureReader& reader) {
        const Budget::Loan room = pictures.make_room(reader);
        observation = moderators[worker].observe(reader);
        if (observation.error) throw Error(*observation.error);
      };
      with_picture(entry, moderators[worker].setup().limits, observe, &observation.identity.sha256);
    } catch (const Error& error) {
      observation.error = error;
    }
    return Row{"", observation.error, [&, picture, fault = entry.fault] {
                 if (picture.observation.error && arguments.json)
                   print_error(picture.observation.error->what());
                 if (fault.empty())
                   evidence.pictures.push_back(picture);  // A folder is no picture.
               }};
  });
}

/// The flags, laid over the policy under which the results were stored.
Policy replayed(Policy given, const Policy& stored) {
  if (!given.file.empty()) return given;
  if (given.unsafe.empty()) given.rules = stored.rules;
  if (!given.on_error) given.on_error = stored.on_error;
  if (!given.frames) given.frames = stored.frames;
  given.turns = given.turns || stored.turns;
  return given;
}

Tuning tune(const Trial& trial, const Evidence& evidence, bool is_for_recall, double target) {
  Tuning tuning{is_for_recall, target};
  const char* kind = is_for_recall ? "bad" : "good";
  if ((is_for_recall ? trial.tally().bad : trial.tally().good).all() == 0)
    fail(ErrorCode::bad_argument, "that target needs {} pictures", kind);
  tuning.threshold =
      is_for_recall ? trial.threshold_for_recall(target) : trial.threshold_for_false_alarms(target);
  if (!tuning.threshold) {
    tuning.doubt =
        "No threshold reaches that: errors, scores of 1 or rules that do not move stand in the "
        "way.";
    return tuning;
  }
  tuning.policy = trial.with_threshold(*tuning.threshold);
  tuning.tally = Trial(evidence, tuning.policy).tally();
  const Share share = (is_for_recall ? tuning.tally.bad : tuning.tally.good).flagged();
  const auto [low, high] = share.interval();
  const std::optional<std::size_t> needed = pictures_needed(is_for_recall ? target : 1 - target);
  if (!needed || share.of < *needed) {
    tuning.doubt =
        fmt::format("There are too few {} pictures to tell: {}, where it takes {}.", kind, share.of,
                    needed ? fmt::format("at least {}", *needed) : "all that there are");
  } else if (is_for_recall ? low < target : high > target) {
    tuning.doubt =
        fmt::format("On other pictures it may well be {:.1f}%. More {} ones would narrow that.",
                    100 * (is_for_recall ? low : high), kind);
  }
  return tuning;
}

/// `file` is a policy, or stored results, whose pictures are known by their contents.
Rival compare(const Trial& trial, const Evidence& evidence, const std::string& file) {
  const std::optional<Evidence> stored =
      holds_evidence(file) ? std::optional(read_evidence(file)) : std::nullopt;
  const Trial other = stored ? Trial(*stored, stored->policy) : Trial(evidence, {.file = file});
  const auto key = [](const Evidence::Picture& picture) {
    return picture.observation.identity.sha256.empty() ? picture.file
                                                       : picture.observation.identity.sha256;
  };
  std::map<std::string, Verdict> verdicts;
  for (const Trial::Case& each : other.cases()) verdicts[key(*each.picture)] = each.verdict;
  Rival rival{other.tally()};
  for (const Trial::Case& each : trial.cases()) {
    const auto found = verdicts.find(key(*each.picture));
    if (found == verdicts.end()) continue;
    ++rival.shared;
    if (found->second != each.verdict)
      rival.disagreements.push_back({each.picture, each.verdict, found->second});
  }
  return rival;
}

/// Returns whether any target was reached.
bool conclude(const Evidence& evidence, const Policy& policy, const Arguments& arguments,
              const Outputs& outputs) {
  const Arguments::Evaluation& own = arguments.evaluation;
  if (!own.save.empty()) outputs.write("--save", own.save, to_text(evidence));
  Evaluation evaluation{Trial(evidence, policy)};
  const Trial& trial = evaluation.trial;
  if (own.recall || own.false_alarms)
    evaluation.tuning = tune(trial, evidence, own.recall.has_value(),
                             own.recall.value_or(own.false_alarms.value_or(0)));
  if (!own.against.empty()) evaluation.rival = compare(trial, evidence, own.against);
  const bool is_tuned = evaluation.tuning && evaluation.tuning->threshold;
  if (is_tuned && !arguments.output.empty())
    outputs.write("--output", arguments.output, to_json(evaluation.tuning->policy) + "\n");
  if (!own.report.empty()) {
    outputs.write("--report", own.report,
                  report_page(is_tuned ? Trial(evidence, evaluation.tuning->policy) : trial,
                              arguments.classifier.limits));
  }
  (arguments.json ? print_as_json : print_as_text)(evaluation);
  return is_tuned || !evaluation.tuning;
}

}  // namespace

Status evaluate_command(const Arguments& arguments) {
  const std::string first = arguments.located().file;
  const bool replays = holds_evidence(first);
  check_flags(arguments, replays);
  const auto status_for = [](bool is_done) {
    return is_done ? Status::done : Status::some_inputs_failed;
  };
  if (replays) {
    Outputs outputs(arguments, {});
    reserve_files(arguments, outputs);
    const Evidence evidence = read_evidence(first);
    return status_for(
        conclude(evidence, replayed(arguments.policy, evidence.policy), arguments, outputs));
  }
  PictureRun pictures(arguments, PictureWalk::Scope::audit);
  reserve_files(arguments, pictures.outputs());
  Evidence evidence;
  const Status status = gather(pictures, arguments, evidence);
  return pictures.finish(std::max(
      status, status_for(conclude(evidence, evidence.policy, arguments, pictures.outputs()))));
}

}  // namespace infer::cli
