#include "pictures/config/outputs.h"

#include "base/json.h"
#include "base/text.h"

namespace infer {

OutputHints hints_from_metadata(const std::map<std::string, std::string>& metadata) {
  using enum OutputHints::Family;
  const auto entry = [&](const char* key) {
    return metadata.contains(key) ? lower_case(metadata.at(key)) : "";
  };
  const auto has = [&](const char* key, std::string_view part) {
    return entry(key).find(part) != std::string::npos;
  };
  OutputHints hints{.task = entry("task"),
                    .is_end_to_end = entry("end2end") == "true" || has("args", "'nms': true")};
  if (!metadata.contains("stride") || !metadata.contains("names") || hints.task == "classify")
    return hints;
  const bool is_rt_detr =
      has("head", "rtdetr") || has("description", "rtdetr") || has("description", "rt-detr");
  hints.family = is_rt_detr ? rt_detr : hints.task.empty() ? yolov5 : ultralytics;
  hints.is_end_to_end = hints.is_end_to_end || has("head", "rtdetr");
  return hints;
}

bool is_hub_config(const Json& config) {
  constexpr std::string_view keys[] = {"architecture", "id2label",     "label_names",
                                       "model_type",   "problem_type", "pretrained_cfg"};
  return std::ranges::any_of(keys, [&](std::string_view key) { return member(config, key); });
}

std::optional<Scores> scores_from_config(const Json& config) {
  const std::string problem = field<std::string>(config, "problem_type").value_or("");
  if (problem == "multi_label_classification") return Scores::sigmoid;
  if (problem == "regression") return Scores::final;
  const std::string type = field<std::string>(config, "model_type").value_or("");
  if (type == "detr" || type == "yolos" || type == "table-transformer") return Scores::softmax;
  if (type.find("_detr") != std::string::npos || type == "d_fine") return Scores::sigmoid;
  return std::nullopt;
}

}  // namespace infer
