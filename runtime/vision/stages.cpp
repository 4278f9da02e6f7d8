#include "vision/stages.h"

#include <fmt/format.h>

#include "config/sources.h"
#include "engine/engine.h"
#include "engine/quantized_ends.h"
#include "options/presets.h"
#include "vision/prepare/expected_values.h"
#include "vision/prepare/recipe.h"

namespace infer {
namespace {

using Notices = std::vector<std::string>;

void check_options(const ClassifierOptions& options) {
  if (options.top < 0) fail(ErrorCode::bad_argument, "top cannot be {}", options.top);
  const PictureLimits& limits = options.limits;
  for (const auto& [name, limit] : {std::pair<const char*, int64_t>{"pixel", limits.pixels},
                                    {"frame", limits.frames},
                                    {"file size", limits.file_bytes > 0 ? 1 : 0},
                                    {"duration", limits.duration.count()},
                                    {"view", limits.views},
                                    {"decode time", limits.decode_time.count()}}) {
    if (limit < 1) fail(ErrorCode::bad_argument, "the {} limit cannot be {}", name, limit);
  }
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

/// The usual geometry for the input's layout, with the values that the graph itself calls for.
std::optional<Sourced<Preprocessing>> from_graph(const Graph& graph, const PictureInput& input) {
  std::optional<Preprocessing> found = expected_values(graph, input);
  if (!found) return std::nullopt;
  const Preprocessing usual = default_preprocessing(input);
  found->fit = usual.fit;
  found->filter = usual.filter;
  found->crop_fraction = usual.crop_fraction;
  return {{*found, "the graph's first steps"}};
}

/// All but the labels.
Classifier::Setup settle_input(const Engine& engine, const PictureInput& input,
                               const ClassifierOptions& options, Notices& notices) {
  const Preprocessing& given = options.preprocessing;
  const ModelFiles files{engine.path(), engine.network().metadata};
  auto found = options.preset.empty()
                   ? find_preprocessing(files)
                   : Sourced<Preprocessing>{preset(options.preset), "the preset " + options.preset};
  const bool is_described = found.has_value();
  if (!found && !given.scale && !given.mean && !given.deviation) {
    found = from_graph(engine.network().graph, input);
  }
  const Preprocessing recipe = about(is_described ? found->source : engine.name(), [&] {
    return make_recipe(given, found ? found->value : default_preprocessing(input), input);
  });
  const bool has_values = given.mean && given.deviation;
  if (!is_described && !(has_values && (given.fit || given.resize || given.crop_fraction))) {
    notices.push_back(fmt::format("no preprocessing found, so using {}: {}",
                                  found ? "what the graph shows" : "the default",
                                  recipe_text(recipe)));
  }
  const bool is_known = found && !(options.preset.empty() && holds_a_guess(files));
  return {.preprocessing = recipe,
          .summary = recipe_text(recipe),
          .preprocessing_source = found ? found->source : "the default",
          .input_shape = input.shape(*recipe.size),
          .limits = options.limits,
          .is_guessed = !is_known && !has_values && input.type != DataType::uint8};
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
  return {model, std::move(setup), preparer, levels, head, options.top, options.srgb};
}

}  // namespace infer
