#include "vision/stages.h"

#include <fmt/format.h>

#include "config/sources.h"
#include "engine/engine.h"
#include "engine/quantized_ends.h"
#include "options/presets.h"
#include "vision/prepare/recipe.h"

namespace infer {
namespace {

using Notices = std::vector<std::string>;

void check_options(const ClassifierOptions& options) {
  if (options.top < 0) fail(ErrorCode::bad_argument, "top cannot be {}", options.top);
  const auto& [pixels, frames, file_bytes] = options.limits;
  if (pixels < 1) fail(ErrorCode::bad_argument, "the pixel limit cannot be {}", pixels);
  if (frames < 1) fail(ErrorCode::bad_argument, "the frame limit cannot be {}", frames);
  if (file_bytes < 1) fail(ErrorCode::bad_argument, "the file size limit cannot be 0");
}

PictureInput picture_input(const Network& network) {
  if (network.inputs.size() != 1) {
    fail(ErrorCode::unsupported_model, "the model has {} inputs; a classifier has one",
         network.inputs.size());
  }
  PictureInput input = PictureInput::of(network.inputs[0]);
  if (input.type != DataType::int8) return input;
  const std::optional<Grid> grid = input_grid(network.graph, input.type);
  if (!grid) {
    fail(ErrorCode::unsupported_model,
         "input '{}' is int8, but no DequantizeLinear gives it one scale", network.inputs[0].name);
  }
  input.grid = *grid;
  return input;
}

/// Whether the caller settled both the geometry and the range, so that no default needs stating.
bool is_deliberate(const Preprocessing& overrides) {
  return (overrides.fit || overrides.resize || overrides.crop_fraction) && overrides.mean &&
         overrides.deviation;
}

/// All but the labels.
Classifier::Setup settle_input(const Engine& engine, const PictureInput& input,
                               const ClassifierOptions& options, Notices& notices) {
  const auto described =
      options.preset.empty()
          ? find_preprocessing({engine.path(), engine.network().metadata})
          : Sourced<Preprocessing>{preset(options.preset), "the preset " + options.preset};
  const Preprocessing recipe = about(described ? described->source : engine.name(), [&] {
    return make_recipe(options.preprocessing,
                       described ? described->value : default_preprocessing(input), input);
  });
  if (!described && !is_deliberate(options.preprocessing)) {
    notices.push_back("no preprocessing found, so using the default: " + recipe_text(recipe));
  }
  return {.preprocessing = recipe,
          .summary = recipe_text(recipe),
          .preprocessing_source = described ? described->source : "the default",
          .input_shape = input.shape(*recipe.size),
          .limits = options.limits};
}

Sourced<Labels> settle_labels(const Engine& engine, int64_t classes,
                              const ClassifierOptions& options, Notices& notices) {
  auto found = find_labels({engine.path(), engine.network().metadata}, options.labels);
  if (!found) {
    notices.emplace_back("no labels found, so classes are numbered");
    found = {{}, "the default"};
    for (int64_t i = 0; i < classes; ++i) found->value.push_back(std::to_string(i));
  }
  Labels& labels = found->value;
  // TensorFlow's ImageNet heads have one class more, at the front.
  if (classes == 1001 && labels.size() == 1000) labels.insert(labels.begin(), "background");
  if (std::ssize(labels) != classes) {
    fail(ErrorCode::bad_config, "{}: {} labels do not fit the model's {} classes", found->source,
         labels.size(), classes);
  }
  return std::move(*found);
}

}  // namespace

Stages Stages::settle(const Model& model, const ClassifierOptions& options) {
  check_options(options);
  const Engine& engine = *Engine::of(model);
  Notices notices;
  const PictureInput input = about(engine.name(), [&] { return picture_input(engine.network()); });
  Classifier::Setup setup = settle_input(engine, input, options, notices);
  const Preparer preparer(input, setup.preprocessing, options.exact_decode);
  const auto levels = engine.dispatcher().may_use_gpu() ? preparer.levels() : std::nullopt;

  TensorType least_batch = levels ? preparer.compact_type() : preparer.whole_type();
  least_batch.shape[0] = input.batch;
  const ClassHead head = about(engine.name(), [&] {
    return ClassHead(engine.network(), engine.output_types({{least_batch}, {}, levels}),
                     input.batch);
  });
  auto [labels, source] = settle_labels(engine, head.classes(), options, notices);
  setup.labels = std::move(labels);
  setup.labels_source = std::move(source);

  if (!notices.empty()) {
    engine.log(LogLevel::notice, fmt::format("{}: {}", engine.name(), fmt::join(notices, "; ")));
  }
  return {model, std::move(setup), preparer, levels, head, options.top};
}

}  // namespace infer
