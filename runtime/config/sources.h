// Where a classifier's labels and preprocessing are looked for, in order: the caller's options, the
// model's metadata, then timm and Hugging Face files beside the model.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "config/labels.h"
#include "infer/preprocessing.h"

namespace infer {

template <typename T>
struct Sourced {
  T value;
  std::string source;
};

struct ModelFiles {
  const std::filesystem::path& model;  ///< Empty for one from memory, which has no neighbours.
  const std::map<std::string, std::string>& metadata;
};

/// `file` is the caller's labels file, or empty.
std::optional<Sourced<Labels>> find_labels(const ModelFiles& files,
                                           const std::filesystem::path& file);

std::optional<Sourced<Preprocessing>> find_preprocessing(const ModelFiles& files);

/// Whether the model's metadata says that the range of values in its preprocessing was a guess.
bool holds_a_guess(const ModelFiles& files);

}  // namespace infer
