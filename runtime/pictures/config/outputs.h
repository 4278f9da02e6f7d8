// What a model's metadata and files say of its outputs.
#pragma once

#include <map>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>

#include "infer/predictor.h"

namespace infer {

struct OutputHints {
  /// Of detectors.
  enum class Family { unknown, yolov5, ultralytics, rt_detr };

  Family family = Family::unknown;
  std::string task{};              ///< Ultralytics' word for it.
  bool is_end_to_end = false;      ///< The graph has chosen its boxes.
  std::optional<Scores> scores{};  ///< For logits.
  /// It has our metadata or a hub's config.json. There, logits want a softmax unless it says not.
  bool is_described = false;
};

OutputHints hints_from_metadata(const std::map<std::string, std::string>& metadata);

/// Whether a config.json is transformers' or timm's.
bool is_hub_config(const nlohmann::json& config);

/// Of a Hugging Face config.json.
std::optional<Scores> scores_from_config(const nlohmann::json& config);

}  // namespace infer
