#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <utility>

#include "infer/bytes.h"

namespace infer {

/// A model's file, or else its contents.
struct ModelSource {
  ModelSource(std::filesystem::path file) : path(std::move(file)) {}
  explicit ModelSource(Bytes contents) : bytes(contents) {}

  /// For messages.
  [[nodiscard]] std::string name() const { return bytes ? "the model in memory" : path.string(); }

  std::filesystem::path path;
  std::optional<Bytes> bytes;
};

}  // namespace infer
