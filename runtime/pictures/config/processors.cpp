#include "pictures/config/processors.h"

#include <algorithm>

#include "base/json.h"

namespace infer {
namespace {

using Triple = std::array<double, 3>;

struct Normalisation {
  Triple mean;
  Triple deviation;
};
constexpr Normalisation halves{{0.5, 0.5, 0.5}, {0.5, 0.5, 0.5}};
constexpr Normalisation imagenet{{0.485, 0.456, 0.406}, {0.229, 0.224, 0.225}};
constexpr Normalisation clip{clip_mean, clip_deviation};

struct Processor {
  std::string_view name;  ///< Before "ImageProcessor" or "FeatureExtractor".
  int size;
  bool is_square;  ///< Or else a bare size is the shortest edge.
  int crop;        ///< 0 if it does not crop unless it is told to.
  int resample;
  const Normalisation* normalisation;
  std::string_view more = "{}";
};

constexpr int bilinear = 2;
constexpr int bicubic = 3;
constexpr std::string_view up_to_1333 = R"({"max_size": 1333})";

// As in transformers 5.27.
// clang-format off
constexpr Processor processors[] = {
    {"Beit",            224, true,  0,   bicubic,  &halves, R"({"crop_size": 224})"},
    {"Bit",             224, false, 224, bicubic,  &clip},
    {"Blip",            384, true,  0,   bicubic,  &clip},
    {"ChineseCLIP",     224, false, 224, bicubic,  &clip},
    {"CLIP",            224, false, 224, bicubic,  &clip},
    {"ConditionalDetr", 800, false, 0,   bilinear, &imagenet, up_to_1333},
    {"ConvNext",        384, false, 0,   bicubic,  &halves, R"({"crop_pct": 0.875})"},
    {"DeformableDetr",  800, false, 0,   bilinear, &imagenet, up_to_1333},
    {"DeiT",            256, true,  224, bicubic,  &halves},
    {"Detr",            800, false, 0,   bilinear, &imagenet, up_to_1333},
    {"DINOv3ViT",       224, true,  0,   bilinear, &imagenet},
    {"DPT",             384, true,  0,   bicubic,  &halves},
    {"EfficientNet",    346, true,  0,   bicubic,  &halves, R"({"crop_size": 289, "include_top": true})"},
    {"Levit",           224, false, 224, bicubic,  &imagenet, R"({"crop_pct": 0.875})"},
    {"MobileNetV1",     256, false, 224, bilinear, &halves},
    {"MobileNetV2",     256, false, 224, bilinear, &halves},
    {"MobileViT",       224, false, 256, bicubic,  nullptr, R"({"do_flip_channel_order": true})"},
    {"PoolFormer",      224, false, 224, bicubic,  &imagenet, R"({"crop_pct": 0.9})"},
    {"Pvt",             224, true,  0,   bicubic,  &imagenet},
    {"RTDetr",          640, true,  0,   bilinear, &imagenet, R"({"do_normalize": false})"},
    {"Segformer",       512, true,  0,   bilinear, &imagenet},
    {"Siglip",          224, true,  0,   bicubic,  &halves},
    {"ViT",             224, true,  0,   bilinear, &halves},
    {"Yolos",           800, false, 0,   bilinear, &imagenet, up_to_1333},
};
// clang-format on

/// The keys that from_hugging_face() heeds.
constexpr std::string_view heeded_keys[] = {"crop_pct",           "crop_size",
                                            "do_center_crop",     "do_flip_channel_order",
                                            "do_flip_channels",   "do_normalize",
                                            "do_rescale",         "do_resize",
                                            "ensure_multiple_of", "feature_extractor_type",
                                            "image_mean",         "image_processor_type",
                                            "image_std",          "include_top",
                                            "keep_aspect_ratio",  "max_size",
                                            "resample",           "rescale_factor",
                                            "rescale_offset",     "size"};

/// Those that have no bearing on the pixels of one picture.
constexpr std::string_view idle_keys[] = {"auto_map",
                                          "class_info_file",
                                          "data_format",
                                          "default_to_square",
                                          "device",
                                          "disable_grouping",
                                          "do_convert_annotations",
                                          "do_convert_rgb",
                                          "do_reduce_labels",
                                          "format",
                                          "id2label",
                                          "ignore_index",
                                          "image_seq_length",
                                          "input_data_format",
                                          "label2id",
                                          "num_labels",
                                          "pad_and_return_pixel_mask",
                                          "processor_class",
                                          "reduce_labels",
                                          "return_tensors",
                                          "transformers_version"};

/// The DETR family pads only to the largest picture of a batch, and Swin2SR only to the multiple
/// that the network needs, as a Tiling does too.
bool pads_harmlessly(std::string_view processor, const Json& config) {
  return processor == "Swin2SR" || ((processor.ends_with("Detr") || processor == "Yolos") &&
                                    member(config, "pad_size") == nullptr);
}

void refuse_unknown_steps(std::string_view processor, const Json& config) {
  const Json* pads = member(config, "do_pad");
  const bool is_padding_idle = pads == nullptr || *pads == false ||
                               pads_harmlessly(processor, config) ||
                               (processor == "DPT" && member(config, "size_divisor") == nullptr);
  for (const auto& [key, value] : config.items()) {
    const bool is_of_padding =
        key == "do_pad" || key == "pad_size" ||
        (key == "size_divisor" && (processor == "DPT" || processor == "Swin2SR"));
    if (value.is_null() || value == false || key.starts_with('_') ||
        (is_of_padding && is_padding_idle) || std::ranges::count(heeded_keys, key) > 0 ||
        std::ranges::count(idle_keys, key) > 0)
      continue;
    fail(ErrorCode::bad_config,
         "{:.60} = {:.60} is not supported. To do without this file, give --preset, and flags such "
         "as --size, --mean and --std where the model differs from that",
         Json(key).dump(), value.dump());
  }
}

}  // namespace

Json complete_processor(Json config) {
  if (!config.is_object()) fail(ErrorCode::bad_config, "the JSON is not an object");
  const auto complete = [&](const std::string& key, const Json& value) {
    if (member(config, key) == nullptr) config[key] = value;
  };
  if (const Json* old = member(config, "do_flip_channels"))
    complete("do_flip_channel_order", Json(*old));

  const std::string type =
      field<std::string>(config, "image_processor_type")
          .value_or(field<std::string>(config, "feature_extractor_type").value_or(""));
  const std::string name =
      type.substr(0, std::min(type.find("ImageProcessor"), type.find("FeatureExtractor")));
  refuse_unknown_steps(name, config);
  const auto* known = std::ranges::find(processors, name, &Processor::name);
  if (known == std::end(processors)) return config;

  // "max_size" applies only if "size" does not give a longest edge itself.
  const bool has_own_edges = member(config, "size") != nullptr && config["size"].is_object();
  const Json more = Json::parse(known->more);
  for (const auto& [key, value] : more.items()) complete(key, value);
  if (has_own_edges && config["size"].contains("longest_edge")) config.erase("max_size");
  complete("size", known->size);
  if (const Json side = config["size"]; side.is_number()) {
    config["size"] =
        known->is_square ? Json{{"height", side}, {"width", side}} : Json{{"shortest_edge", side}};
  }
  complete("do_center_crop", known->crop > 0);
  if (known->crop > 0) complete("crop_size", known->crop);
  complete("resample", known->resample);
  complete("do_normalize", known->normalisation != nullptr);
  if (known->normalisation != nullptr) {
    complete("image_mean", known->normalisation->mean);
    complete("image_std", known->normalisation->deviation);
  }
  return config;
}

}  // namespace infer
