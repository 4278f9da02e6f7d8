// From timm's or transformers' config.json to a graph, or else to advice.
#pragma once

#include <filesystem>

#include "base/json.h"

namespace infer::hub {

/// Where an exporter would find the model.
struct Origin {
  std::string place;       ///< A repository, or a folder.
  std::string revision{};  ///< Empty for a folder.
};

Json read_json(const std::filesystem::path& file);

/// Throws unsupported_model, with `reason` and the command that exports the model as ONNX.
[[noreturn]] void advise_export(const Json& config, const Origin& origin, std::string_view reason);

/// Does that unless the architecture is known.
void check_architecture(const Json& config, const Origin& origin);

/// Whether timm would name its classes as ImageNet's.
bool has_imagenet_classes(const Json& config);

/// The contents of an ONNX file that would lie in the folder.
std::string build_graph(const std::filesystem::path& folder, const Origin& origin);

}  // namespace infer::hub
