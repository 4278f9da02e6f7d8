#pragma once

#include <optional>
#include <vector>

#include "base/slab.h"
#include "infer/model.h"
#include "onnx.pb.h"
#include "onnx/source.h"

namespace infer {

/// A parsed model. Its initializers' bytes went straight to a slab, not into protobuf's strings.
struct ModelFile {
  onnx::ModelProto proto;
  std::vector<std::optional<Slab::Piece>> raw_data;  ///< One for each initializer.
  std::size_t bytes = 0;
};

/// Throws if a model whose files take `bytes` is past the limits.
void check_file_size(std::size_t bytes, const ModelLimits& limits);

/// Reads a file once from start to end, so it may be a pipe. Nothing refers to it afterwards.
ModelFile read_model_file(const ModelSource& source, Slab& slab, const ModelLimits& limits);

}  // namespace infer
