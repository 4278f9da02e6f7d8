// Other tools' descriptions of preprocessing, and our own, each read into a Preprocessing.
// They set what their source says or implies, and throw bad_config.
#pragma once

#include <map>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>

#include "infer/preprocessing.h"

namespace infer {

/// The `pretrained_cfg` of a timm config.json.
Preprocessing from_timm(const nlohmann::json& config);

/// A Hugging Face preprocessor_config.json.
Preprocessing from_hugging_face(const nlohmann::json& given);

/// The `preprocess_cfg` of OpenCLIP.
Preprocessing from_open_clip(const nlohmann::json& config);

/// The `preprocessing` object in our own metadata, whose members are named as Preprocessing's.
Preprocessing from_own_format(const nlohmann::json& config);

/// The model metadata of Ultralytics, or of ONNX's own convention for images.
std::optional<Preprocessing> from_foreign_metadata(
    const std::map<std::string, std::string>& metadata);

}  // namespace infer
