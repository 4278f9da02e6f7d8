// infer quantize MODEL IMAGE... --output FILE
#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>

#include "arguments.h"
#include "base/text.h"
#include "frontend/terminal.h"
#include "picture_sample.h"
#include "progress.h"
#include "quantize_report.h"

namespace infer::cli {
namespace {

namespace fs = std::filesystem;
using quantize::QuantizedModel;
using Picture = PictureSample::Picture;

/// Until calibration has its pictures, one in so many is kept aside for the report.
constexpr std::size_t aside_one_in = 4;
constexpr std::size_t least_pictures = 2 * aside_one_in;
constexpr int advised_pictures = 50;
constexpr std::size_t most_aside = 1000;
/// Names beyond those that are needed, to stand in for bad pictures and duplicates.
constexpr std::size_t spare_names = 10'000;

/// Throws now, rather than after calibrating, if the result could not go to `--output`. Only
/// another model is ever replaced, so no slip can cost a picture, labels or external weights.
void check_output(const Arguments& arguments) {
  const fs::path path = arguments.output;
  const auto reject = [&](std::string_view reason) {
    throw Error(ErrorCode::io_error, fmt::format("{}: {}", path.string(), reason));
  };
  if (path.empty()) throw Error(ErrorCode::bad_argument, "the name after --output is empty");
  if (access((path.parent_path() / ".").c_str(), W_OK) != 0) {
    reject("cannot write: " + std::generic_category().message(errno));
  }
  std::error_code error;
  if (!fs::exists(path, error)) return;
  if (fs::equivalent(path, arguments.located().file, error)) {
    reject("this is the model itself; give the output another name");
  }
  if (!fs::is_regular_file(path, error)) reject("the output must be a regular file");
  try {
    if (!fs::is_empty(path, error)) inspect(path, arguments.options.limits);
  } catch (const Error&) {
    reject("the file exists and is not a model, so it is not replaced");
  }
}

class Job {
 public:
  explicit Job(const Arguments& arguments)
      : arguments_(arguments), stages_(arguments.quiet, arguments.verbose) {}

  Status run() {
    check_output(arguments_);
    ClassifierOptions every_class = arguments_.classifier;
    every_class.top = 0;
    Options options = arguments_.options;
    const auto& [file, graph] = arguments_.located();
    Classifier original(arguments_.located().load(options), every_class);
    const std::array jurors{NamedPredictor{"", original}.juror()};
    const Policy policy = settle_policy(arguments_.policy, jurors, 0);
    std::optional<Rulebook> rulebook;
    if (!policy.rules.empty() && !original.setup().is_guessed) rulebook.emplace(policy, jurors);
    const quantize::Quantizer quantizer(
        graph.empty() ? ModelSource(file) : ModelSource(graph, file), options, original.setup());

    PictureWalk walk(arguments_.inputs);
    PictureSample sample(walk, arguments_.calibration_pictures + spare_names, original,
                         std::bind_front(&Job::fail, this));
    if (!arguments_.quiet) walk.print_skipped();
    read(sample);
    const QuantizedModel result = quantizer.run(
        calibration_, arguments_.max_drift,
        [&](std::string_view stage, std::size_t total) { stages_.advance(stage, total); });

    options.log = nullptr;  // It would only repeat what it said of the original.
    const Model model = Model::from_bytes(result.file, options);
    Classifier quantized(model, {.top = 0});
    const Comparison comparison = compare({original, quantized, rulebook}, sample);
    result.save(arguments_.output);

    advise(result, sample);
    const auto print = arguments_.json ? print_as_json : print_as_text;
    print({.output = arguments_.output,
           .model = result,
           .float_bytes = quantizer.float_bytes(),
           .calibration_pictures = calibration_.size(),
           .comparison = comparison,
           .has_policy = rulebook.has_value(),
           .placement = quantized.placement(),
           .threads = model.threads(),
           .errors = errors_});
    return errors_.empty() ? Status::done : Status::some_inputs_failed;
  }

 private:
  void fail(const std::string& file, const Error& error) {
    stages_.hide();
    print_error(error.what());
    errors_.push_back({{"file", name_as_utf8(file)},
                       {"code", infer::to_string(error.code())},
                       {"message", error.what()}});
  }

  void read(PictureSample& sample) {
    const std::size_t wanted = arguments_.calibration_pictures;
    const std::size_t total = std::min(sample.remaining(), wanted + wanted / (aside_one_in - 1));
    std::size_t count = 0;
    while (calibration_.size() < wanted) {
      const std::optional<Picture> picture = sample.next();
      if (!picture) break;
      if (count++ % aside_one_in == 0) {
        aside_.push_back(*picture);
      } else {
        calibration_.push_back(picture->input);
      }
      stages_.advance("Reading pictures", total);
    }
    if (count < least_pictures) {
      throw Error(ErrorCode::bad_argument,
                  fmt::format("quantising needs at least {} different pictures, and found {}; give "
                              "a few hundred like those that the model will see",
                              least_pictures, count));
    }
  }

  /// On the pictures that were kept aside, and then on those that calibration did not need.
  Comparison compare(Comparer comparer, PictureSample& sample) {
    const std::size_t total = std::min(aside_.size() + sample.remaining(), most_aside);
    for (std::size_t i = 0; comparer.pictures() < most_aside; ++i) {
      const std::optional<Picture> picture = i < aside_.size() ? aside_[i] : sample.next();
      if (!picture) break;
      try {
        comparer.see(picture->file, picture->input);
      } catch (const Error& error) {
        if (error.code() != ErrorCode::bad_output) throw;
        fail(picture->file, Error(error.code(), picture->file + ": " + error.what()));
      }
      stages_.advance("Comparing", total);
    }
    stages_.hide();
    if (comparer.pictures() == 0) {
      throw Error(ErrorCode::bad_output, "none of the pictures that were kept aside has scores");
    }
    return comparer.result();
  }

  void advise(const QuantizedModel& result, const PictureSample& sample) const {
    if (arguments_.quiet) return;
    if (sample.duplicates() > 0) {
      print_notice(fmt::format("pictures skipped for being duplicates: {}", sample.duplicates()));
    }
    if (std::ssize(calibration_) < std::min(advised_pictures, arguments_.calibration_pictures)) {
      print_notice(
          "so few pictures give a rough model and a rough report; a few hundred are better");
    }
    if (result.drift > arguments_.max_drift) {
      print_notice(fmt::format(
          "the drift is {:.3g}, above {}, but at most a quarter of the layers return to float",
          result.drift, arguments_.max_drift));
    }
  }

  const Arguments& arguments_;
  Stages stages_;
  std::vector<Tensor> calibration_;
  std::vector<Picture> aside_;
  std::vector<Json> errors_;
};

}  // namespace

Status quantize_command(const Arguments& arguments) { return Job(arguments).run(); }

}  // namespace infer::cli
