// How models, and the files of a repository, are named.
#pragma once

#include <array>
#include <optional>

#include "infer/hub.h"

namespace infer::hub {

inline constexpr std::string_view config_file = "config.json";
inline constexpr std::string_view weights_file = "model.safetensors";
/// timm keeps ImageNet's labels in its code, so they are fetched from elsewhere, under this name.
inline constexpr std::string_view imagenet_file = "imagenet.json";
/// What the library looks for beside a model.
inline constexpr std::array<std::string_view, 7> describing_files{
    config_file,  "preprocessor_config.json", "processor_config.json", "selected_tags.csv",
    "labels.txt", "preprocess_cfg.json",      "open_clip_config.json"};

struct Name {
  std::string text;  ///< Without "@main".
  std::string repository{};
  std::string file{};  ///< One of several ONNX files.
  std::string revision = "main";
  const CatalogueEntry* pinned = nullptr;

  /// Nothing if it is no name. Throws if it starts with "hf:" and is malformed.
  static std::optional<Name> parse(std::string_view text);

  /// Throws for anything but a name.
  static Name of(std::string_view text);
};

/// For messages.
std::string catalogue_names();

bool is_hex(std::string_view text, std::size_t length);

/// Whether it is relative, and stays within its folder.
bool is_inner_path(std::string_view path);

/// With all but letters, digits and `kept` as %XX.
std::string percent_encoded(std::string_view text, std::string_view kept);

/// The model among a repository's or a folder's files, or "". Throws if there are several.
std::string choose_onnx(std::span<const std::string> files);

}  // namespace infer::hub
