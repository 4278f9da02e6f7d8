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
  const std::filesystem::path& model;  ///< Empty for a model from memory.
  const std::map<std::string, std::string>& metadata;
  bool takes_channels_last = false;
};

/// `file` is the caller's labels file, or empty. A list beside the model is used only if `fits`
/// accepts its length, since the list may belong to another model.
std::optional<Sourced<Labels>> find_labels(
    const ModelFiles& files, const std::filesystem::path& file,
    const std::function<bool(std::size_t)>& fits = [](std::size_t) { return true; });

/// Whether the labels are NudeNet's. NudeNet's file looks like any other Ultralytics export, but
/// its package has its own preprocessing and its own suppression of boxes.
bool is_nudenet(const ModelFiles& files, const std::filesystem::path& labels);

/// `labels` is the caller's labels file, or empty. The labels of WD14 and NudeNet identify those
/// models, and so their preprocessing.
std::optional<Sourced<Preprocessing>> find_preprocessing(const ModelFiles& files,
                                                         const std::filesystem::path& labels = {});

OutputHints find_output_hints(const ModelFiles& files);

/// Whether the model's metadata says that the range of values in its preprocessing was a guess.
bool holds_a_guess(const ModelFiles& files);

}  // namespace infer
