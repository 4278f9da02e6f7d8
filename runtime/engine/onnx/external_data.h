#pragma once

#include <filesystem>
#include <memory>
#include <vector>

#include "base/file.h"
#include "base/slab.h"
#include "engine/onnx/messages.h"
#include "engine/onnx/provenance.h"

namespace infer {

/// Reads the tensors that a file keeps in other files. They are copied, never mapped: a mapped file
/// that someone truncates would kill the process.
class ExternalData {
 public:
  /// `referrer` is the model's file. It is empty for a model in memory, which then cannot have
  /// external data. `provenance` may be null.
  ExternalData(std::filesystem::path referrer, Slab& slab, Provenance* provenance)
      : referrer_(std::move(referrer)), slab_(slab), provenance_(provenance) {}

  /// Throws unless the tensor has `size` bytes, in a file that belongs to the referrer's folder.
  Slab::Piece read(const proto::Tensor& stored, std::uint64_t size);

 private:
  const InputFile& open(const std::filesystem::path& path);

  std::filesystem::path referrer_;
  Slab& slab_;
  Provenance* provenance_;
  std::filesystem::path open_path_;
  std::unique_ptr<InputFile> open_file_;
};

}  // namespace infer
