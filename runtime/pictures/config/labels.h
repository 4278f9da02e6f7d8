// Class names, in the forms that people keep them. All throw bad_config.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace infer {

using Labels = std::vector<std::string>;

/// Parses a labels file: JSON, YAML, a Python list or dict, or lines. With `named_json` the file is
/// never read as lines, so that bad JSON is reported as an error.
Labels parse_labels(std::string_view text, bool named_json = false);

/// A list, a map from indices, or a timm or Hugging Face config. Empty if the config has none.
Labels labels_from_json(const nlohmann::json& json);

/// A list or dict as Python prints it, such as Ultralytics' `names`: {0: 'cat', 1: "rubik's cube"}.
Labels labels_from_python(std::string_view text);

/// The `names` in the data.yaml of Ultralytics or Roboflow.
Labels labels_from_data_yaml(std::string_view text);

}  // namespace infer
