#pragma once

#include <filesystem>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "engine/onnx/source.h"

namespace infer {

/// The files that a network was read from. They are hashed only on demand, since hashing takes
/// longer than loading.
class Provenance {
 public:
  /// Records a source or a file. Call these before reading it.
  void note(const ModelSource& source);
  void note_file(const std::filesystem::path& path);

  // See the functions of the same names in Model.
  [[nodiscard]] std::vector<std::filesystem::path> files() const;
  [[nodiscard]] bool has_changed() const;
  [[nodiscard]] std::string digest() const;

  /// Whether the files would give the same bytes once more. A pipe would not.
  [[nodiscard]] bool can_be_read_again() const;

 private:
  struct File {
    std::filesystem::path path;
    std::string stamp;
  };
  struct Known {
    std::mutex mutex;
    std::string digest;
  };

  std::vector<File> files_;
  std::shared_ptr<Known> known_ = std::make_shared<Known>();
};

}  // namespace infer
