#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <utility>

#include "infer/bytes.h"

namespace infer {

/// A model's file, or its contents in memory. With contents, `path` may say where they came from.
struct ModelSource {
  ModelSource(std::filesystem::path file) : path(std::move(file)) {}
  explicit ModelSource(Bytes contents, std::filesystem::path place = {})
      : path(std::move(place)), bytes(contents) {}

  /// For messages.
  [[nodiscard]] std::string name() const {
    return bytes && path.empty() ? "the model in memory" : path.string();
  }

  std::filesystem::path path;
  std::optional<Bytes> bytes;
};

}  // namespace infer
