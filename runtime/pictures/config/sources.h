// Where a classifier's labels and preprocessing are looked for, in order: the caller's options, the
// model's metadata, then timm and Hugging Face files beside the model.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "infer/preprocessing.h"
#include "pictures/config/labels.h"
#include "pictures/config/outputs.h"

namespace infer {

template <typename T>
struct Sourced {
  T value;
  std::string source;
};

struct ModelFiles {
  const std::filesystem::path& model;  ///< Empty for one from memory, which has no neighbours.
  const std::map<std::string, std::string>& metadata;
  bool takes_channels_last = false;
};

/// `file` is the caller's labels file, or empty. A list beside the model counts only if `fits`
/// takes its length, since it may be another model's.
std::optional<Sourced<Labels>> find_labels(
    const ModelFiles& files, const std::filesystem::path& file,
    const std::function<bool(std::size_t)>& fits = [](std::size_t) { return true; });

/// Whether the labels are NudeNet's. Its file looks like any other of Ultralytics', but its package
/// prepares pictures and chooses boxes in a way of its own.
bool is_nudenet(const ModelFiles& files, const std::filesystem::path& labels);

/// `labels` is the caller's labels file, or empty. WD14's and NudeNet's say what the model takes.
std::optional<Sourced<Preprocessing>> find_preprocessing(const ModelFiles& files,
                                                         const std::filesystem::path& labels = {});

OutputHints find_output_hints(const ModelFiles& files);

/// Whether the model's metadata says that the range of values in its preprocessing was a guess.
bool holds_a_guess(const ModelFiles& files);

}  // namespace infer
