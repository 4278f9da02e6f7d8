#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "infer/tensor.h"

namespace infer::hub {

/// Where a tensor lies. Its bytes are as ONNX stores them: dense, row-major and little-endian.
struct StoredTensor {
  std::string type;  ///< Such as "F32".
  Shape shape;
  std::uint64_t offset = 0;  ///< From the start of the file.
  std::uint64_t length = 0;
};

using Weights = std::map<std::string, StoredTensor>;

/// Reads only the header. Throws bad_model if the header is damaged, or if the file is shorter than
/// the header says.
Weights read_safetensors(const std::filesystem::path& path);

}  // namespace infer::hub
