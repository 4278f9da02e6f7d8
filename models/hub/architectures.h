// Builds a graph from timm's or transformers' config.json, or else tells the user how to export the
// model.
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

/// Calls advise_export() unless infer can build the architecture.
void check_architecture(const Json& config, const Origin& origin);

/// Whether timm would give the model ImageNet's labels.
bool has_imagenet_classes(const Json& config);

/// The contents of an ONNX file that refers to the safetensors weights in `folder`.
std::string build_graph(const std::filesystem::path& folder, const Origin& origin);

}  // namespace infer::hub
