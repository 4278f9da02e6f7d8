#include "pictures/vision/input_setup.h"

#include "engine/session/quantized_ends.h"
#include "options/presets.h"
#include "pictures/config/sources.h"
#include "pictures/vision/prepare/expected_values.h"
#include "pictures/vision/prepare/recipe.h"

namespace infer {
namespace {

/// A detector's input that follows from the shape of its pictures.
enum class Companion {
  none,
  pixel_mask,  ///< DETR's, which marks the pixels that are not padding.
  sizes,       ///< RT-DETR's width and height, by which it multiplies its boxes.
};

Companion companion_of(const Network& network) {
  if (network.inputs.size() != 2) return Companion::none;
  const TensorInfo& second = network.inputs[1];
  if (second.name == "pixel_mask" && second.shape.size() == 3) return Companion::pixel_mask;
  if (second.name == "orig_target_sizes" && second.shape.size() == 2) return Companion::sizes;
  return Companion::none;
}

/// The usual geometry, with the values that the graph itself calls for.
std::optional<Sourced<Preprocessing>> from_graph(const Graph& graph, const PictureInput& input,
                                                 const Preprocessing& usual) {
  std::optional<Preprocessing> found = expected_values(graph, input);
  if (!found) return std::nullopt;
  found->size = usual.size;
  found->fill = usual.fill;
  found->fit = usual.fit;
  found->filter = usual.filter;
  found->crop_fraction = usual.crop_fraction;
  return {{*found, "the graph's first steps"}};
}

/// Whether two whole recipes make the same values of a pixel, to within a few levels.
bool have_same_values(const Preprocessing& one, const Preprocessing& other) {
  const auto value = [](const Preprocessing& recipe, std::size_t channel, double level) {
    return (level * *recipe.scale - (*recipe.mean)[channel]) / (*recipe.deviation)[channel];
  };
  for (std::size_t c = 0; c < 3; ++c) {
    const double tolerance = 0.02 * std::abs(value(one, c, 255) - value(one, c, 0));
    for (const double level : {0, 255}) {
      if (std::abs(value(one, c, level) - value(other, c, level)) > tolerance) return false;
    }
  }
  return one.channels == other.channels;
}

bool pads(const Preprocessing& recipe) {
  return recipe.fit == Preprocessing::Fit::contain || recipe.fit == Preprocessing::Fit::pad;
}

/// The preprocessing that the model's files state, as a complete recipe. Empty if they only guess
/// it, or if they are faulty, since a preset is the way around faulty files.
std::optional<Sourced<Preprocessing>> stated(const ModelFiles& files, const PictureInput& input,
                                             const ClassifierOptions& options) {
  try {
    auto found = find_preprocessing(files, options.labels);
    if (!found || holds_a_guess(files)) return std::nullopt;
    return {{make_recipe({}, found->value, input), found->source}};
  } catch (const Error& error) {
    if (error.code() != ErrorCode::bad_config) throw;
    return std::nullopt;
  }
}

/// A preset, less any normalising that the graph does by itself.
Sourced<Preprocessing> from_preset(const Engine& engine, const ModelFiles& files,
                                   const PictureInput& input, const ClassifierOptions& options) {
  Sourced<Preprocessing> found{preset(options.preset), "the preset " + options.preset};
  Preprocessing& steps = found.value;
  // A detector's input size is free, but it was trained at one size, which its metadata gives.
  if (hints_from_metadata(files.metadata).family != OutputHints::Family::unknown)
    steps.size = find_preprocessing(files)->value.size;
  const std::optional<Preprocessing> wanted = expected_values(engine.network().graph, input);
  if (!wanted) return found;
  const auto agrees_with = [&](const Preprocessing& other) {
    return have_same_values(make_recipe({}, steps, input), make_recipe({}, other, input));
  };
  const auto own = stated(files, input, options);
  if (agrees_with(*wanted) || (own && agrees_with(own->value))) return found;
  steps.scale = wanted->scale;
  steps.mean = wanted->mean;
  steps.deviation = wanted->deviation;
  if (wanted->channels) steps.channels = wanted->channels;
  found.source += ", with the values that the graph's first steps call for";
  return found;
}

/// A message if the preset has made `recipe` contradict the model's own files, or else "".
std::string contradiction(const Preprocessing& recipe, const ModelFiles& files,
                          const PictureInput& input, const ClassifierOptions& options) {
  const auto own = stated(files, input, options);
  if (!own || (have_same_values(recipe, own->value) &&
               (options.preprocessing.fit || pads(recipe) == pads(own->value)))) {
    return "";
  }
  return fmt::format(
      "--preset {} contradicts {}, which says that the model takes {}. Leave out --preset, or give "
      "--mean and --std to overrule the model",
      options.preset, own->source, recipe_text(own->value));
}

}  // namespace

PictureInput picture_input(const Network& network) {
  if (network.inputs.size() != 1 && companion_of(network) == Companion::none) {
    fail(ErrorCode::unsupported_model, "the model has {} inputs; a classifier has one",
         network.inputs.size());
  }
  PictureInput input = PictureInput::of(network.inputs[0]);
  if (input.type != DataType::int8) return input;
  const std::optional<Quantization> quantization = input_quantization(network.graph, input.type);
  if (!quantization) {
    fail(ErrorCode::unsupported_model,
         "input '{}' is int8, but no DequantizeLinear gives it one scale", network.inputs[0].name);
  }
  input.quantization = *quantization;
  return input;
}

std::vector<Tensor> companions_of(const Network& network, const Shape& pictures) {
  const Companion companion = companion_of(network);
  if (companion == Companion::none) return {};
  const TensorInfo& declared = network.inputs[1];
  if (companion == Companion::sizes) {
    Tensor sizes(declared.type, {pictures[0], 2});
    visit_element(declared.type, [&]<typename T>(T) {
      for (std::size_t i = 0; T & side : sizes.mutable_values<T>())
        side = static_cast<T>(pictures[i++ % 2 == 0 ? 3 : 2]);
    });
    return {sizes};
  }
  Shape shape{pictures[0], pictures[2], pictures[3]};
  for (std::size_t axis = 0; axis < 3; ++axis) {
    if (declared.shape[axis] >= 0) shape[axis] = declared.shape[axis];
  }
  Tensor mask(declared.type, shape);
  visit_element(declared.type,
                [&]<typename T>(T) { std::ranges::fill(mask.mutable_values<T>(), T{1}); });
  return {mask};
}

bool knows_its_values(const Engine& engine, const PictureInput& input,
                      const ClassifierOptions& options) {
  const ModelFiles files{engine.path(), engine.network().metadata, input.channels_last};
  return stated(files, input, options) || expected_values(engine.network().graph, input);
}

InputSetup settle_input(const Engine& engine, const PictureInput& input,
                        const ClassifierOptions& options, const Preprocessing& usual) {
  const Preprocessing& given = options.preprocessing;
  const ModelFiles files{engine.path(), engine.network().metadata, input.channels_last};
  std::optional<Sourced<Preprocessing>> found = options.preset.empty()
                                                    ? find_preprocessing(files, options.labels)
                                                    : from_preset(engine, files, input, options);
  const bool is_described = found.has_value();
  if (!found && !given.scale && !given.mean && !given.deviation) {
    found = from_graph(engine.network().graph, input, usual);
  }
  const Preprocessing base = found ? found->value : usual;
  const bool has_values = given.mean && given.deviation;
  const bool is_known = found && !(options.preset.empty() && holds_a_guess(files));
  const bool is_deliberate = has_values && (given.fit || given.resize || given.crop_fraction);
  InputSetup setup{.recipe = about(is_described ? found->source : engine.name(),
                                   [&] { return make_recipe(given, base, input); }),
                   .source = found ? found->source : "the default",
                   .is_guessed = !is_known && !has_values && input.type != DataType::uint8,
                   .has_size = given.size || base.size,
                   .notice = is_described || is_deliberate
                                 ? ""
                                 : fmt::format("no preprocessing found, so using {}: ",
                                               found ? "what the graph shows" : "the default")};
  if (setup.is_guessed) {
    setup.doubt =
        "nothing says how the model wants its pixels. Give --preset, or --mean and --std, with "
        "--scale unless that is 1/255";
  } else if (!options.preset.empty() && !has_values) {
    setup.doubt = contradiction(setup.recipe, files, input, options);
  }
  return setup;
}

}  // namespace infer
