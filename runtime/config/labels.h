// Class names, in the forms that people keep them. All throw bad_config.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace infer {

using Labels = std::vector<std::string>;

/// A labels file: JSON, or a name on each line.
Labels parse_labels(std::string_view text);

/// A list, a map from indices, or a timm or Hugging Face config. Empty if the config has none.
Labels labels_from_json(const nlohmann::json& json);

/// Ultralytics' `names`, which is a Python dict's text: {0: 'cat', 1: "rubik's cube"}.
Labels labels_from_python_dict(std::string_view text);

}  // namespace infer
