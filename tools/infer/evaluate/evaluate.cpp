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

/// Each test passed to reserve() recognises a file that an earlier `infer evaluate` wrote.
void reserve_files(const Arguments& arguments, Outputs& outputs) {
  outputs.reserve("--save", arguments.evaluation.save, holds_evidence);
  outputs.reserve("--output", arguments.output, [](const std::string& path) {
    const std::string text = read_text_file(path);
    return text == to_json(parse_policy(text)) + "\n";
  });
  outputs.reserve("--report", arguments.evaluation.report, is_report_page);
}

/// In the order that tune() takes.
std::vector<Target> targets_of(const Arguments::Evaluation& own) {
  std::vector<Target> targets;
  if (own.block_recall) targets.push_back({Verdict::block, true, *own.block_recall});
  if (own.false_blocks) targets.push_back({Verdict::block, false, *own.false_blocks});
  if (own.recall) targets.push_back({Verdict::review, true, *own.recall});
  if (own.false_alarms) targets.push_back({Verdict::review, false, *own.false_alarms});
  return targets;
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
  refuse_if(own.block_recall && own.false_blocks, "--block-recall excludes --false-blocks");
  refuse_if(!arguments.output.empty() && targets_of(own).empty(),
            "--output requires --recall, --false-alarms, --block-recall or --false-blocks");
  for (std::error_code error; const std::string& input : arguments.inputs) {
    if (input != "-" && !fs::exists(input, error))
      fail(ErrorCode::io_error, "{}: there is no such folder", input);
  }
}

Status gather(PictureRun& pictures, const Arguments& arguments, Evidence& evidence) {
  std::vector moderators(pictures.workers(), pictures.moderator(/*needs_all=*/false));
  evidence.models = {moderators[0].jurors().begin(), moderators[0].jurors().end()};
  for (const Model& model : pictures.models()) evidence.digests.push_back(model.digest());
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

/// The policy under which the results were stored, with the flags in `given` overriding it.
Policy replayed(Policy given, const Policy& stored) {
  if (!given.file.empty()) return given;
  if (given.unsafe.empty()) given.rules = stored.rules;
  if (!given.on_error) given.on_error = stored.on_error;
  if (!given.frames) given.frames = stored.frames;
  given.turns = given.turns || stored.turns;
  return given;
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

/// Returns false if a target was not reached.
bool conclude(const Evidence& evidence, const Policy& policy, const Arguments& arguments,
              const Outputs& outputs) {
  const Arguments::Evaluation& own = arguments.evaluation;
  if (!own.save.empty()) outputs.write("--save", own.save, to_text(evidence));
  Evaluation evaluation{Trial(evidence, policy)};
  const Trial& trial = evaluation.trial;
  if (const std::vector<Target> targets = targets_of(own); !targets.empty())
    evaluation.tuning = tune(evidence, policy, targets);
  if (!own.against.empty()) evaluation.rival = compare(trial, evidence, own.against);
  const bool is_tuned = evaluation.tuning && evaluation.tuning->policy;
  if (is_tuned && !arguments.output.empty())
    outputs.write("--output", arguments.output, to_json(*evaluation.tuning->policy) + "\n");
  if (!own.report.empty()) {
    outputs.write("--report", own.report,
                  report_page(evidence, is_tuned ? *evaluation.tuning->policy : policy,
                              arguments.classifier.limits));
  }
  (arguments.json ? print_as_json : print_as_text)(evaluation);
  return is_tuned || !evaluation.tuning;
}

}  // namespace

Status evaluate_command(const Arguments& arguments) {
  const std::string first = arguments.located().file.string();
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
