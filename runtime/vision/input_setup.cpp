#include "vision/input_setup.h"

#include "config/sources.h"
#include "engine/quantized_ends.h"
#include "options/presets.h"
#include "vision/prepare/expected_values.h"
#include "vision/prepare/recipe.h"

namespace infer {
namespace {

bool has_pixel_mask(const Network& network) {
  return network.inputs.size() == 2 && network.inputs[1].name == "pixel_mask" &&
         network.inputs[1].shape.size() == 3;
}

/// The usual geometry, with the values that the graph itself calls for.
std::optional<Sourced<Preprocessing>> from_graph(const Graph& graph, const PictureInput& input,
                                                 const Preprocessing& usual) {
  std::optional<Preprocessing> found = expected_values(graph, input);
  if (!found) return std::nullopt;
  found->fit = usual.fit;
  found->filter = usual.filter;
  found->crop_fraction = usual.crop_fraction;
  return {{*found, "the graph's first steps"}};
}

}  // namespace

PictureInput picture_input(const Network& network) {
  if (network.inputs.size() != 1 && !has_pixel_mask(network)) {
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

std::vector<Tensor> companions_of(const Network& network, const Shape& pictures) {
  if (!has_pixel_mask(network)) return {};
  const TensorInfo& declared = network.inputs[1];
  Shape shape{pictures[0], pictures[2], pictures[3]};
  for (std::size_t axis = 0; axis < 3; ++axis) {
    if (declared.shape[axis] >= 0) shape[axis] = declared.shape[axis];
  }
  Tensor mask(declared.type, shape);
  visit_element(declared.type,
                [&]<typename T>(T) { std::ranges::fill(mask.mutable_values<T>(), T{1}); });
  return {mask};
}

InputSetup settle_input(const Engine& engine, const PictureInput& input,
                        const ClassifierOptions& options, const Preprocessing& usual) {
  const Preprocessing& given = options.preprocessing;
  const ModelFiles files{engine.path(), engine.network().metadata, input.channels_last};
  std::optional<Sourced<Preprocessing>> found;
  if (options.preset.empty()) {
    found = find_preprocessing(files, options.labels);
  } else {
    found = {preset(options.preset), "the preset " + options.preset};
    // A detector's input is free, and yet it was trained at one size.
    const bool is_detector =
        hints_from_metadata(files.metadata).family != OutputHints::Family::unknown;
    if (is_detector) found->value.size = find_preprocessing(files)->value.size;
  }
  const bool is_described = found.has_value();
  if (!found && !given.scale && !given.mean && !given.deviation) {
    found = from_graph(engine.network().graph, input, usual);
  }
  const Preprocessing base = found ? found->value : usual;
  const bool has_values = given.mean && given.deviation;
  const bool is_known = found && !(options.preset.empty() && holds_a_guess(files));
  const bool is_deliberate = has_values && (given.fit || given.resize || given.crop_fraction);
  return {.recipe = about(is_described ? found->source : engine.name(),
                          [&] { return make_recipe(given, base, input); }),
          .source = found ? found->source : "the default",
          .is_guessed = !is_known && !has_values && input.type != DataType::uint8,
          .has_size = given.size || base.size,
          .notice = is_described || is_deliberate
                        ? ""
                        : fmt::format("no preprocessing found, so using {}: ",
                                      found ? "what the graph shows" : "the default")};
}

}  // namespace infer
