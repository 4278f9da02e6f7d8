// What a model's metadata and files say of its outputs.
#pragma once

#include <map>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>

#include "infer/predictor.h"

namespace infer {

struct OutputHints {
  /// The family of detectors that the model belongs to.
  enum class Family { unknown, yolov5, ultralytics, rt_detr };

  Family family = Family::unknown;
  std::string task{};              ///< Ultralytics' name for the task.
  bool is_end_to_end = false;      ///< The graph does its own non-maximum suppression.
  std::optional<Scores> scores{};  ///< What turns the logits into scores.
  /// The model has infer's metadata or a hub's config.json. Its logits then get a softmax, unless
  /// those say otherwise.
  bool is_described = false;
};

OutputHints hints_from_metadata(const std::map<std::string, std::string>& metadata);

/// Whether a config.json is transformers' or timm's.
bool is_hub_config(const nlohmann::json& config);

/// The activation that a Hugging Face config.json implies, if it implies any.
std::optional<Scores> scores_from_config(const nlohmann::json& config);

}  // namespace infer
