#include "pictures/vision/prepare/recipe.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "options/names.h"
#include "options/presets.h"

namespace infer {
namespace {

using Size = Preprocessing::Size;
using Fit = Preprocessing::Fit;
using Triple = std::array<double, 3>;

constexpr int longest_side = 1 << 16;

void check_size(std::string_view name, Size size) {
  if (std::min(size.height, size.width) < 1 || std::max(size.height, size.width) > longest_side) {
    fail(ErrorCode::bad_config, "{} cannot be {}x{}", name, size.height, size.width);
  }
}

Size crop_size(const Preprocessing& overrides, const Preprocessing& base, Size fixed) {
  Size size = overrides.size.value_or(base.size.value_or(Size{224, 224}));
  if (fixed.height > 0) size.height = fixed.height;
  if (fixed.width > 0) size.width = fixed.width;
  if (overrides.size && overrides.size != size) {
    fail(ErrorCode::bad_config, "the size cannot be {}x{}: the model fixes it at {}x{}",
         overrides.size->height, overrides.size->width, size.height, size.width);
  }
  check_size("the size", size);
  return size;
}

/// The size before the crop, as one description gives it.
Size resize_for(Size size, const Preprocessing& description) {
  if (description.resize && description.crop_fraction) {
    fail(ErrorCode::bad_config, "give either a size to resize to or a crop fraction, not both");
  }
  if (const auto& resize = description.resize) {
    // A model exported at another size than its description's keeps the same margin.
    const Size described = description.size.value_or(size);
    return {static_cast<int>(int64_t{resize->height} * size.height / described.height),
            static_cast<int>(int64_t{resize->width} * size.width / described.width)};
  }
  const double fraction = description.crop_fraction.value_or(1);
  if (!(fraction >= 0.01 && fraction <= 1)) {
    fail(ErrorCode::bad_config, "the crop fraction must be from 0.01 to 1, not {}", fraction);
  }
  return {static_cast<int>(size.height / fraction), static_cast<int>(size.width / fraction)};
}

void check_recipe(const Preprocessing& recipe) {
  check_size("the size to resize to", *recipe.resize);
  if (recipe.side_multiple)
    check_size("the multiple", {*recipe.side_multiple, *recipe.side_multiple});
  for (std::size_t c = 0; c < 3; ++c) {
    const double range = (255 * std::abs(*recipe.scale) + std::abs((*recipe.mean)[c])) /
                         std::abs((*recipe.deviation)[c]);
    if (!(range < 1e30)) {
      fail(ErrorCode::bad_config,
           "the scale, mean and deviation must be finite, and the last not 0");
    }
    if (!((*recipe.fill)[c] >= 0 && (*recipe.fill)[c] <= 255)) {
      fail(ErrorCode::bad_config, "the fill must be from 0 to 255, not {}", (*recipe.fill)[c]);
    }
  }
}

}  // namespace

Preprocessing default_preprocessing(const PictureInput& input) {
  if (input.channels == 1) return {};
  return preset(input.channels_last ? "keras" : "torchvision");
}

Preprocessing make_recipe(const Preprocessing& overrides, const Preprocessing& base,
                          const PictureInput& input) {
  const auto pick = [&]<typename T>(std::optional<T> Preprocessing::*field, T neutral) {
    return (overrides.*field).value_or((base.*field).value_or(neutral));
  };
  const Size size = crop_size(overrides, base, input.size);
  // Overriding `cover` with another fit asks for the whole picture, so the base's crop margin is
  // dropped.
  const bool own_margin = overrides.resize || overrides.crop_fraction ||
                          (base.fit == Fit::cover && overrides.fit && overrides.fit != base.fit);
  Preprocessing recipe{
      .size = size,
      .resize = resize_for(size, own_margin ? overrides : base),
      .fit = pick(&Preprocessing::fit, Fit::stretch),
      .filter = pick(&Preprocessing::filter, Preprocessing::Filter::bilinear),
      .crop_rounding = pick(&Preprocessing::crop_rounding, Preprocessing::Rounding::to_even),
      .channels = pick(&Preprocessing::channels, Preprocessing::Channels::rgb),
      .scale = pick(&Preprocessing::scale, 1.0 / 255),
      .mean = pick(&Preprocessing::mean, Triple{0, 0, 0}),
      .deviation = pick(&Preprocessing::deviation, Triple{1, 1, 1}),
      .fill = pick(&Preprocessing::fill, Triple{0, 0, 0}),
      .longest_side = pick(&Preprocessing::longest_side, 4 * std::max(size.height, size.width)),
      .side_multiple = overrides.side_multiple ? overrides.side_multiple : base.side_multiple};
  if (*recipe.longest_side < 1) fail(ErrorCode::bad_config, "the longest side must be positive");
  if (recipe.fit == Fit::scale && input.size != Size{}) recipe.fit = Fit::stretch;
  if (input.type == DataType::uint8) {
    if (overrides.scale || overrides.mean || overrides.deviation) {
      fail(ErrorCode::bad_config, "the model takes uint8 pixels, which cannot be normalised");
    }
    recipe.scale = 1;
    recipe.mean = {0, 0, 0};
    recipe.deviation = {1, 1, 1};
  }
  check_recipe(recipe);
  // A model's own processor may crop past the picture, which pads. A caller hardly means that.
  if (overrides.resize &&
      (recipe.resize->height < size.height || recipe.resize->width < size.width)) {
    fail(ErrorCode::bad_config, "a picture resized to {}x{} is too small to crop {}x{} from",
         recipe.resize->height, recipe.resize->width, size.height, size.width);
  }
  return recipe;
}

std::string recipe_text(const Preprocessing& recipe) {
  constexpr std::array fits{"cover", "stretch to", "contain in", "pad and stretch to",
                            "scale to cover"};
  std::string text =
      fmt::format("{} {}x{} ({})", fits.at(static_cast<std::size_t>(*recipe.fit)),
                  recipe.resize->height, recipe.resize->width, options::name_of(*recipe.filter));
  if (recipe.fit == Fit::contain || recipe.fit == Fit::pad) {
    text += fmt::format(", fill {:g}", fmt::join(*recipe.fill, ","));
  }
  if (recipe.fit == Fit::scale) text += fmt::format(", at most {} long", *recipe.longest_side);
  if (recipe.fit == Fit::scale && recipe.side_multiple)
    text += fmt::format(", in multiples of {}", *recipe.side_multiple);
  if (recipe.fit == Fit::cover || recipe.resize != recipe.size) {
    text += fmt::format(", crop {}x{}", recipe.size->height, recipe.size->width);
  }
  return text + ", " + values_text(recipe);
}

std::string values_text(const Preprocessing& recipe) {
  std::string text =
      fmt::format("{} 0..{:g}", recipe.channels == Preprocessing::Channels::bgr ? "BGR" : "RGB",
                  255 * *recipe.scale);
  if (recipe.mean != Triple{0, 0, 0} || recipe.deviation != Triple{1, 1, 1}) {
    text += fmt::format(", mean {:g}, std {:g}", fmt::join(*recipe.mean, ","),
                        fmt::join(*recipe.deviation, ","));
  }
  return text;
}

}  // namespace infer
