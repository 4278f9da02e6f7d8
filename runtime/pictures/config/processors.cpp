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
constexpr Normalisation clip{{0.48145466, 0.4578275, 0.40821073},
                             {0.26862954, 0.26130258, 0.27577711}};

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
  const auto* known = std::ranges::find(processors, name, &Processor::name);
  if (known == std::end(processors)) return config;

  // Only a bare size takes the longest edge from beside it.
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
