#include "commands.h"

#include <fmt/core.h>

#include <algorithm>

#include "arguments.h"
#include "frontend/flags.h"
#include "frontend/model_name.h"
#include "frontend/terminal.h"
#include "options/table.h"
#include "outputs.h"
#include "picture_walk.h"

namespace infer::cli {
namespace {

using namespace options;

constexpr auto overview =
    R"(Runs ONNX convolutional networks on pictures, on the GPU if it works and else on the CPU.

Examples:
  $ infer mobilenetv2 cat.jpg                   download a model, and classify a picture
  $ infer model.onnx photos/ --json             one line of JSON for each picture in a folder
  $ infer moderate nsfw uploads/ --only block   list the uploads that a filter would block

Commands (each has its own --help):
  infer MODEL IMAGE...                          classes, boxes, a mask or an embedding
  infer moderate MODEL IMAGE...                 say allow, review or block of each picture
  infer evaluate MODEL --good DIR --bad DIR     measure and tune a policy on your own pictures
  infer hash IMAGE...                           print SHA-256 and PDQ hashes, for the lists
  infer serve MODEL...                          classify and moderate over HTTP
  infer run MODEL INPUT... --output-dir DIR     run tensors or pictures, and write tensors
  infer inspect MODEL                           show inputs, preprocessing, steps and memory
  infer bench MODEL                             time the model
  infer quantize MODEL IMAGE... --output FILE   write an int8 model, calibrated on the pictures
  infer pull NAME...                            fetch models ahead of time
  infer models [list|remove NAME...]            the catalogue, and the models that are stored
  infer doctor                                  why the GPU does or does not work, and the cure
  infer cache list|clear                        the convolution algorithms that are kept on disk
)";

constexpr auto exit_statuses = R"(
Exit status: 0 done; 1 some inputs failed and the rest were done; 2 bad usage or a model
that cannot be run; 3 the demanded device is unavailable; 4 the system lacks something
that it may have later, such as memory; 5 a verdict of --fail-on.)";

struct Command {
  std::string_view word;  ///< Empty for predicting.
  Status (*run)(const Arguments&);
  std::string description;
  Table flags;
};

Table without(Table table, std::initializer_list<std::string_view> names) {
  std::erase_if(table, [&](const Option& row) { return std::ranges::count(names, row.name) > 0; });
  return table;
}

/// The command that `word` names, or else the default command, which predicts.
Command command_for(std::string_view word, Arguments& arguments) {
  const Table device =
      general_flags(arguments) + running(arguments.options) + gpu(arguments.options);
  const Table model =
      device + model_limits(arguments.options.limits) +
      Table{{"MODEL", text(arguments.model, ""), "",
             "An ONNX file, a folder, a name in the catalogue, or hf:OWNER/REPOSITORY", true}};
  const auto images = [&](bool is_required) {
    return Table{{"IMAGE", texts(arguments.inputs, ""), "",
                  "Files, folders, or - for standard input", is_required}};
  };
  const auto pictures = [&] { return model + of_classifier(arguments.classifier) + images(true); };
  const auto names = [&](bool is_required) {
    return Table{{"NAME", texts(arguments.inputs, ""), "",
                  "A name in the catalogue, or hf:OWNER/REPOSITORY[@REVISION]", is_required}};
  };
  if (word == "pull") {
    return {word, pull_command, "Downloads, updates or repairs models, and prints their paths.",
            general_flags(arguments) + model_limits(arguments.options.limits) + names(true)};
  }
  if (word == "models") {
    static constexpr std::array<std::string_view, 2> actions{"list", "remove"};
    const auto choose = [&](std::size_t i) { arguments.action = actions.at(i); };
    return {word, models_command,
            "Lists the catalogue and what is stored, or removes stored models.",
            general_flags(arguments) + Table{{"ACTION", choice(choose, actions), "", ""}} +
                names(false)};
  }
  if (word == "hash") {
    return {word, hash_command,
            "Prints each file's SHA-256, and its picture's PDQ hash and quality.",
            general_flags(arguments) + images(true) + picture_limits(arguments.classifier.limits)};
  }
  if (word == "evaluate") {
    return {word, evaluate_command,
            "Measures a policy on good and bad pictures, or on stored results.",
            without(model + evaluate_flags(arguments) + overwrite_flag(arguments) +
                        models_flag(arguments) + of_classifier(arguments.classifier) +
                        waiting_flag(arguments) + policy(arguments.policy),
                    {"top", "min_score"})};
  }
  if (word == "doctor") {
    return {word, doctor_command,
            "Checks the GPU step by step, from the driver to a convolution, and says what fails.",
            device};
  }
  if (word == "cache") {
    static constexpr std::array<std::string_view, 2> actions{"list", "clear"};
    const auto choose = [&](std::size_t i) { arguments.action = actions.at(i); };
    return {word, cache_command,
            "Lists or removes the choices of convolution algorithm that are kept on disk.",
            device + Table{{"ACTION", choice(choose, actions), "", "", true}}};
  }
  if (word == "moderate") {
    return {word, moderate_command,
            "Gives each picture a verdict by a policy: allow, review or block.",
            model + of_classifier(arguments.classifier) + images(false) + csv_flag(arguments) +
                audit_flags(arguments) + models_flag(arguments) + embedding(arguments.options) +
                censor_flag(arguments) + draw_flag(arguments) + overwrite_flag(arguments) +
                waiting_flag(arguments) + policy(arguments.policy) + lists(arguments.policy)};
  }
  if (word == "run") {
    return {word, run_command,
            "Runs tensors or pictures, and writes output_0.npy, output_1.npy, ... in graph order.",
            model + waiting_flag(arguments) + run_flags(arguments) + shape_flag(arguments) +
                without(of_classifier(arguments.classifier), {"top", "min_score", "overlap"}) +
                Table{{"INPUT", texts(arguments.inputs, ""), "",
                       ".npy or .pb files or pictures, in graph order or as NAME=FILE"}}};
  }
  if (word == "inspect") {
    return {word, inspect_command,
            "Shows inputs, outputs, preprocessing, steps, memory and unsupported nodes.",
            model + inspect_flags(arguments) + overwrite_flag(arguments) + batch_flag(arguments) +
                shape_flag(arguments) + of_classifier(arguments.classifier) +
                Table{{"IMAGE", text(arguments.picture, ""), "", "A picture for --save-input"}}};
  }
  if (word == "bench") {
    return {word, bench_command, "Times the model on random inputs, after a warm-up.",
            model + bench_flags(arguments) + overwrite_flag(arguments) + batch_flag(arguments) +
                shape_flag(arguments)};
  }
  if (word == "quantize") {
    // These flags do not apply: quantize always compares with fp32, prints no classes, reads only
    // first frames, and judges only pictures that have scores.
    return {word, quantize_command,
            "Writes an int8 model that is calibrated on the pictures, and reports on it.",
            without(pictures() + quantize_flags(arguments) + overwrite_flag(arguments) +
                        policy(arguments.policy),
                    {"precision", "top", "min_score", "overlap", "task", "frames", "on_error",
                     "turns"})};
  }
  return {"", predict_command,
          "Gives an ONNX network's answer for each picture: classes, boxes, a mask, a picture or "
          "an embedding.",
          pictures() + csv_flag(arguments) + embedding(arguments.options) + output_flag(arguments) +
              draw_flag(arguments) + overwrite_flag(arguments) + shape_flag(arguments) +
              waiting_flag(arguments)};
}

void check_together(const Arguments& arguments) {
  if (arguments.csv && arguments.json)
    throw Error(ErrorCode::bad_argument, "--csv excludes --json");
  if (!arguments.censor_dir.empty() && !arguments.draw_dir.empty() &&
      real_path(arguments.censor_dir) / "" == real_path(arguments.draw_dir) / "") {
    throw Error(ErrorCode::bad_argument, "--censor and --draw need a folder each");
  }
  if (arguments.picture.empty() != arguments.saved_input.empty()) {
    throw Error(ErrorCode::bad_argument, arguments.picture.empty() ? "--save-input requires IMAGE"
                                                                   : "IMAGE requires --save-input");
  }
}

bool may_be_picture(const std::string& input) {
  return !input.ends_with(".npy") && !input.ends_with(".pb");
}

/// Starts the first confined decoder, so that it gets ready while the model loads.
void prepare_decoders(Arguments& arguments) {
  Decoders& decoders = arguments.classifier.limits.decoders;
  try {
    if (decoders == Decoders::confined) start_decoder();
  } catch (const Error& error) {
    if (error.code() != ErrorCode::out_of_memory) throw;
    if (!arguments.quiet) print_notice(fmt::format("{}; decoding in this process", error.what()));
    decoders = Decoders::in_process;
  }
}

/// With `has_names`, which is for the commands that take a policy, an argument may be NAME=MODEL.
void find_models(Arguments& arguments, bool has_names) {
  std::vector given{arguments.model};
  given.insert(given.end(), arguments.other_models.begin(), arguments.other_models.end());
  for (const std::string& argument : given) {
    const auto [name, file] = has_names ? name_model(argument) : NamedFile{"", argument};
    arguments.models.push_back(
        {name, hub::locate(file, arguments.listener(), arguments.options.limits)});
  }
}

}  // namespace

Status run_words(std::span<const char* const> words) {
  Arguments arguments;
  const Command command = command_for(words.empty() ? "" : words[0], arguments);
  const bool is_named = !command.word.empty();
  const Usage usage{is_named ? fmt::format("infer {}", command.word) : "infer",
                    is_named ? command.description : overview + ("\n" + command.description),
                    command.flags, is_named ? "" : exit_statuses};
  if (words.empty()) {
    fmt::print(stderr, "{}", help_text(usage));
    return Status::cannot_run;
  }
  if (!parse_flags(usage, words.subspan(is_named ? 1 : 0))) return Status::done;
  check_together(arguments);

  const auto has = [&](std::string_view flag) {
    return std::ranges::count(command.flags, flag, &Option::name) > 0;
  };
  if (has("files_from")) add_listed_inputs(arguments.files_from, arguments.inputs);
  if (arguments.fail_on && arguments.inputs.empty())
    throw Error(ErrorCode::bad_argument,
                "--fail-on has nothing to judge: --files-from names no file");
  for (const auto* folders : {&arguments.evaluation.good, &arguments.evaluation.bad}) {
    arguments.inputs.insert(arguments.inputs.end(), folders->begin(), folders->end());
  }
  if (has("decoders") &&
      (std::ranges::any_of(arguments.inputs, may_be_picture) || !arguments.picture.empty()))
    prepare_decoders(arguments);
  if (has("MODEL")) find_models(arguments, has("model"));
  // The commands that have this flag may finish before a GPU could start, so by default they do not
  // wait for it.
  if (has("wait_for_gpu")) {
    arguments.options.wait_for_gpu = arguments.wait_for_gpu || arguments.options.device != "auto";
  }
  arguments.options.log = [&](LogLevel level, std::string_view message) {
    if (level == LogLevel::debug ? arguments.verbose : !arguments.quiet) print_notice(message);
  };
  return command.run(arguments);
}

}  // namespace infer::cli
