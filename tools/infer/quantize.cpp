// infer quantize MODEL IMAGE... --output FILE
#include <fmt/core.h>

#include "arguments.h"
#include "base/text.h"
#include "frontend/terminal.h"
#include "outputs.h"
#include "picture_sample.h"
#include "progress.h"
#include "quantize_report.h"

namespace infer::cli {
namespace {

using quantize::QuantizedModel;
using Picture = PictureSample::Picture;

/// While the calibration set is being filled, one picture in this many is kept aside for the
/// report.
constexpr std::size_t aside_one_in = 4;
constexpr std::size_t least_pictures = 2 * aside_one_in;
constexpr int advised_pictures = 50;
constexpr std::size_t most_aside = 1000;
/// Names beyond those that are needed, to stand in for bad pictures and duplicates.
constexpr std::size_t spare_names = 10'000;

/// Whether `infer quantize` wrote the file.
bool is_own_model(const std::string& path) { return inspect(path).producer.starts_with("infer"); }

class Job {
 public:
  explicit Job(const Arguments& arguments)
      : arguments_(arguments), stages_(arguments.quiet, arguments.verbose) {}

  Status run() {
    if (arguments_.output.empty())
      throw Error(ErrorCode::bad_argument, "the name after --output is empty");
    ClassifierOptions every_class = arguments_.classifier;
    every_class.top = 0;
    Options options = arguments_.options;
    options.precision = Precision::fp32;
    const auto& [file, graph] = arguments_.located();
    const Model in_floats = arguments_.located().load(options);
    Outputs outputs(arguments_, {&in_floats, 1});
    outputs.reserve("--output", arguments_.output, is_own_model);
    Classifier original(in_floats, every_class);
    const std::array jurors{NamedPredictor{"", original}.juror()};
    const Policy policy = settle_policy(arguments_.policy, jurors, 0);
    std::optional<Rulebook> rulebook;
    if (!policy.rules.empty() && original.setup().doubt.empty()) rulebook.emplace(policy, jurors);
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

    options.log = nullptr;  // The notices would only repeat those about the original model.
    const Model model = Model::from_bytes(result.file, options);
    Classifier quantized(model, {.top = 0});
    const Comparison comparison = compare({original, quantized, rulebook}, sample);
    outputs.write("--output", arguments_.output, result.file);

    advise(result, sample);
    const auto print = arguments_.json ? print_report_as_json : print_report_as_text;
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

  /// Compares on the pictures that were kept aside, and then on those that calibration did not
  /// need.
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
          "the drift is {:.3g}, above {}, but at most a quarter of the layers may stay in float",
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
