#include "options/presets.h"

#include <string>

#include "base/error.h"

namespace infer {
namespace {

using Size = Preprocessing::Size;
using Fit = Preprocessing::Fit;
using Filter = Preprocessing::Filter;
using Channels = Preprocessing::Channels;
using Triple = std::array<double, 3>;

constexpr Triple imagenet_mean{0.485, 0.456, 0.406};
constexpr Triple imagenet_deviation{0.229, 0.224, 0.225};

/// A field that a preset leaves out is neutral: a bilinear stretch to RGB from 0 to 1.
constexpr std::pair<std::string_view, Preprocessing> presets[] = {
    {"timm",
     {.crop_fraction = 0.875,
      .fit = Fit::cover,
      .filter = Filter::bicubic,
      .mean = imagenet_mean,
      .deviation = imagenet_deviation}},
    {"torchvision",
     {.crop_fraction = 0.875,
      .fit = Fit::cover,
      .mean = imagenet_mean,
      .deviation = imagenet_deviation}},
    {"keras", {.mean = Triple{0.5, 0.5, 0.5}, .deviation = Triple{0.5, 0.5, 0.5}}},
    {"caffe",
     {.resize = Size{256, 256},
      .crop_rounding = Preprocessing::Rounding::down,
      .channels = Channels::bgr,
      .scale = 1,
      .mean = Triple{104, 117, 123}}},
    {"nsfwjs", {.filter = Filter::linear_aligned}},
    {"yolo", {.fit = Fit::contain, .filter = Filter::opencv, .fill = Triple{114, 114, 114}}},
    {"nudenet", {.fit = Fit::pad, .filter = Filter::opencv, .channels = Channels::bgr}},
    {"wd14",
     {.fit = Fit::contain,
      .filter = Filter::bicubic,
      .channels = Channels::bgr,
      .scale = 1,
      .fill = Triple{255, 255, 255}}},
};

}  // namespace

Preprocessing preset(std::string_view name) {
  for (const auto& [known, steps] : presets) {
    if (known == name) return steps;
  }
  fail(ErrorCode::bad_argument, "the preset must be one of {}, not '{}'", preset_names(), name);
}

std::optional<Suppression> preset_suppression(std::string_view name) {
  if (name != "nudenet") return std::nullopt;
  return Suppression{.overlap = 0.45F, .across_classes = true, .slides_inside = true};
}

bool drop_values(ClassifierOptions& options) {
  Preprocessing& steps = options.preprocessing;
  const bool had_any =
      !options.preset.empty() || steps.channels || steps.scale || steps.mean || steps.deviation;
  options.preset.clear();
  steps.channels.reset();
  steps.scale.reset();
  steps.mean = steps.deviation = std::nullopt;
  return had_any;
}

std::string preset_names() {
  std::string names;
  for (const auto& [name, steps] : presets) names.append(names.empty() ? "" : ", ").append(name);
  return names;
}

}  // namespace infer
