#include "pictures/config/pipelines.h"

#include <algorithm>
#include <cmath>

#include "base/json.h"
#include "base/text.h"
#include "options/names.h"
#include "options/presets.h"
#include "pictures/config/outputs.h"
#include "pictures/config/processors.h"

namespace infer {
namespace {

using Size = Preprocessing::Size;
using Fit = Preprocessing::Fit;
using Filter = Preprocessing::Filter;
using Channels = Preprocessing::Channels;
using Rounding = Preprocessing::Rounding;
using Triple = std::array<double, 3>;

/// Reads the member `key` as an enumerator, which `meaning` looks up by its text.
template <typename Choice>
std::optional<Choice> choice(const Json& config, std::string_view key,
                             std::optional<Choice> (*meaning)(std::string_view) = options::named) {
  const Json* value = member(config, key);
  if (value == nullptr) return std::nullopt;
  const std::string text = value->is_number()   ? fmt::format("{:g}", value->get<double>())
                           : value->is_string() ? value->get<std::string>()
                                                : "";
  if (const auto known = meaning(text)) return known;
  fail(ErrorCode::bad_config, "'{}' = {:.60} is not supported", key, value->dump());
}

std::optional<Fit> timm_crop_mode(std::string_view mode) {
  if (mode == "center") return Fit::cover;
  if (mode == "squash") return Fit::stretch;
  return mode == "border" ? std::optional(Fit::contain) : std::nullopt;
}

std::optional<Fit> open_clip_resize_mode(std::string_view mode) {
  if (mode == "shortest") return Fit::cover;
  if (mode == "squash") return Fit::stretch;
  return mode == "longest" ? std::optional(Fit::contain) : std::nullopt;
}

std::optional<Filter> filter(const Json& config, std::string_view key) {
  return choice<Filter>(config, key, [](std::string_view name) {
    using enum Filter;
    constexpr std::array by_pillows_number{nearest, lanczos, bilinear, bicubic, box, hamming};
    const std::size_t number = to_count(name).value_or(by_pillows_number.size());
    return number < by_pillows_number.size() ? by_pillows_number.at(number)
                                             : options::named<Filter>(name);
  });
}

/// One number for all channels, or a list of one or three.
std::optional<Triple> triple(const Json& config, std::string_view key) {
  const Json* value = member(config, key);
  if (value == nullptr) return std::nullopt;
  const auto numbers = value->is_number() ? std::vector{value->get<double>()}
                                          : *field<std::vector<double>>(config, key);
  if (numbers.size() == 1) return Triple{numbers[0], numbers[0], numbers[0]};
  if (numbers.size() == 3) return Triple{numbers[0], numbers[1], numbers[2]};
  fail(ErrorCode::bad_config, "'{}' must have one value or three, not {}", key, numbers.size());
}

/// A side, a list that ends in height and width, or an object as Hugging Face writes it.
std::optional<Size> size(const Json& config, std::string_view key) {
  const Json* value = member(config, key);
  if (value == nullptr) return std::nullopt;
  const auto side = [&](const Json* number) {
    if (number == nullptr || !number->is_number() || *number < 1 || *number > 65536) {
      fail(ErrorCode::bad_config, "'{}' cannot be {:.60}", key, value->dump());
    }
    return number->get<int>();
  };
  if (value->is_array() && value->size() >= 2) {
    return Size{side(&(*value)[value->size() - 2]), side(&value->back())};
  }
  if (member(*value, "height") != nullptr) {
    return Size{side(member(*value, "height")), side(member(*value, "width"))};
  }
  const int both = side(value->is_object() ? member(*value, "shortest_edge") : value);
  return Size{both, both};
}

/// Whether "size" gives the picture's shortest edge. A bare number does so only if there is a crop.
bool sizes_shortest_edge(const Json& config, bool crops) {
  const Json* value = member(config, "size");
  return value != nullptr &&
         (value->is_number() ? crops : member(*value, "shortest_edge") != nullptr);
}

std::optional<int> longest_edge(const Json& config) {
  const Json* value = member(config, "size");
  const auto edge = value != nullptr ? size(*value, "longest_edge") : std::nullopt;
  const auto either = edge ? edge : size(config, "max_size");
  return either ? std::optional(either->width) : std::nullopt;
}

void read_hugging_face_geometry(const Json& config, Preprocessing& result) {
  const std::optional<Size> given = size(config, "size");
  const std::optional<Size> crop = field<bool>(config, "do_center_crop").value_or(true)
                                       ? size(config, "crop_size")
                                       : std::nullopt;
  const auto fraction = field<double>(config, "crop_pct");
  result.size = crop ? crop : given;
  result.fit = sizes_shortest_edge(config, crop || fraction) ? Fit::cover : Fit::stretch;
  if (!field<bool>(config, "do_resize").value_or(true) || !given) return;
  if (const auto longest = longest_edge(config);
      longest && !crop && sizes_shortest_edge(config, true)) {
    result.fit = Fit::scale;
    result.longest_side = longest;
    return;
  }

  const int multiple = size(config, "ensure_multiple_of").value_or(Size{1, 1}).width;
  if (field<bool>(config, "keep_aspect_ratio").value_or(false)) {
    result.fit = Fit::scale;
    result.side_multiple = multiple;
    return;
  }
  if (multiple > 1) {
    for (int* side : {&result.size->height, &result.size->width})
      *side = static_cast<int>(std::lrint(static_cast<double>(*side) / multiple)) * multiple;
    return;
  }

  constexpr int uncropped_side = 384;  // From here on, the ConvNeXt processor ignores crop_pct.
  if (!fraction) {
    result.resize = given;
  } else if (crop) {
    const auto enlarged = [&](int side) {
      return static_cast<int>(side / std::clamp(*fraction, 0.01, 100.0));
    };
    result.resize = {enlarged(given->height), enlarged(given->width)};
    if (given->height == given->width) result.fit = Fit::cover;
  } else if (given->height < uncropped_side) {
    result.crop_fraction = fraction;
  } else {
    result.fit = Fit::stretch;
  }
}

std::string lowercase_entry(const std::map<std::string, std::string>& metadata, const char* key) {
  return metadata.contains(key) ? lower_case(metadata.at(key)) : "";
}

}  // namespace

Preprocessing from_timm(const Json& config) {
  Preprocessing result{.size = size(config, "input_size"),
                       .crop_fraction = field<double>(config, "crop_pct").value_or(0.875),
                       .fit = choice(config, "crop_mode", timm_crop_mode).value_or(Fit::cover),
                       .filter = filter(config, "interpolation").value_or(Filter::bicubic),
                       .mean = triple(config, "mean").value_or(Triple{0.485, 0.456, 0.406}),
                       .deviation = triple(config, "std").value_or(Triple{0.229, 0.224, 0.225})};
  // For a centre crop that is not square, timm ignores its own interpolation setting.
  if (result.fit == Fit::cover && result.size && result.size->height != result.size->width) {
    result.filter = Filter::bilinear;
  }
  if (result.fit == Fit::contain) {
    result.fill = result.mean;
    for (double& level : *result.fill) level = std::rint(255 * level);
  }
  return result;
}

Preprocessing from_hugging_face(const Json& given) {
  const Json config = complete_processor(given);
  const auto is_on = [&](std::string_view key, bool fallback) {
    return field<bool>(config, key).value_or(fallback);
  };
  Preprocessing result{.filter = filter(config, "resample"), .crop_rounding = Rounding::down};
  read_hugging_face_geometry(config, result);
  result.scale = is_on("do_rescale", true) ? field<double>(config, "rescale_factor") : 1;
  if (is_on("do_flip_channel_order", false)) result.channels = Channels::bgr;
  const bool normalizes = is_on("do_normalize", member(config, "image_mean") != nullptr);
  // EfficientNet's processor may subtract 1 more, and divide by the deviation a second time.
  const bool offsets = is_on("rescale_offset", false) && is_on("do_rescale", true);
  const bool divides_again = is_on("include_top", false);
  if (!normalizes && !offsets && !divides_again) return result;
  const Triple mean = triple(config, "image_mean").value_or(Triple{0.5, 0.5, 0.5});
  const Triple deviation = triple(config, "image_std").value_or(Triple{0.5, 0.5, 0.5});
  result.mean = result.deviation = Triple{};
  for (std::size_t c = 0; c < 3; ++c) {
    (*result.mean)[c] = (normalizes ? mean[c] : 0) + (offsets ? 1 : 0);
    (*result.deviation)[c] = (normalizes ? deviation[c] : 1) * (divides_again ? deviation[c] : 1);
  }
  return result;
}

Preprocessing from_open_clip(const Json& config) {
  return {.size = size(config, "size"),
          .fit = choice(config, "resize_mode", open_clip_resize_mode).value_or(Fit::cover),
          .filter = filter(config, "interpolation").value_or(Filter::bicubic),
          .mean = triple(config, "mean").value_or(clip_mean),
          .deviation = triple(config, "std").value_or(clip_deviation),
          .fill = triple(config, "fill_color")};
}

Preprocessing from_own_format(const Json& config) {
  return {.size = size(config, "size"),
          .resize = size(config, "resize"),
          .crop_fraction = field<double>(config, "crop_fraction"),
          .fit = choice<Fit>(config, "fit"),
          .filter = filter(config, "filter"),
          .crop_rounding = choice<Rounding>(config, "crop_rounding"),
          .channels = choice<Channels>(config, "channels"),
          .scale = field<double>(config, "scale"),
          .mean = triple(config, "mean"),
          .deviation = triple(config, "deviation"),
          .fill = triple(config, "fill"),
          .longest_side = field<int>(config, "longest_side"),
          .side_multiple = field<int>(config, "side_multiple")};
}

std::optional<Preprocessing> from_foreign_metadata(
    const std::map<std::string, std::string>& metadata) {
  const OutputHints hints = hints_from_metadata(metadata);
  const auto described_size = [&] {
    return metadata.contains("imgsz") ? size({{"imgsz", parse_json(metadata.at("imgsz"))}}, "imgsz")
                                      : Size{640, 640};
  };
  if (hints.task == "classify" && metadata.contains("imgsz")) {
    return Preprocessing{.size = described_size(), .fit = Fit::cover};
  }
  if (hints.family != OutputHints::Family::unknown) {
    Preprocessing letterbox = preset("yolo");
    letterbox.size = described_size();
    if (hints.family == OutputHints::Family::rt_detr) letterbox.fit = Fit::stretch;
    return letterbox;
  }
  const std::string format = lowercase_entry(metadata, "Image.BitmapPixelFormat");
  const std::string range = lowercase_entry(metadata, "Image.NominalPixelRange");
  if (format.empty() && range.empty()) return std::nullopt;
  Preprocessing result{.channels = format.starts_with("bgr") ? Channels::bgr : Channels::rgb,
                       .scale = 1};
  if (range == "normalized_0_1") {
    result.scale = 1.0 / 255;
  } else if (range == "normalized_1_1") {
    result.mean = result.deviation = Triple{127.5, 127.5, 127.5};
  } else if (!range.empty() && range != "nominalrange_0_255") {
    fail(ErrorCode::bad_config, "Image.NominalPixelRange = {:.60} is not supported", range);
  }
  return result;
}

}  // namespace infer
