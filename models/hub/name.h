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
  std::string text;  ///< The name as it was given, without "@main".
  std::string repository{};
  std::string file{};  ///< The chosen ONNX file, if the name gives one.
  std::string revision = "main";
  const CatalogueEntry* pinned = nullptr;

  /// Returns nothing if `text` is not a model's name. Throws if it starts with "hf:" and is
  /// malformed.
  static std::optional<Name> parse(std::string_view text);

  /// Like parse(), but throws if `text` is not a model's name.
  static Name of(std::string_view text);
};

/// The catalogue's names, separated by commas, for messages.
std::string catalogue_names();

bool is_hex(std::string_view text, std::size_t length);

/// Whether `path` is relative, and stays within its folder.
bool is_inner_path(std::string_view path);

/// Writes each byte as %XX, except for letters, digits and the characters in `kept`.
std::string percent_encoded(std::string_view text, std::string_view kept);

/// Picks the ONNX model among a repository's or a folder's files, or returns "" if there is none.
/// Throws if there are several and none has the usual name.
std::string choose_onnx(std::span<const std::string> files);

}  // namespace infer::hub
