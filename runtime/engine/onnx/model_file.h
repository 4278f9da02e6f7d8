#pragma once

#include "engine/onnx/messages.h"
#include "engine/onnx/source.h"
#include "infer/model.h"

namespace infer {

struct ModelFile {
  proto::Model model;  ///< Always has a graph.
  std::size_t bytes = 0;
};

/// Throws if a model whose files take `bytes` is past the limits.
void check_file_size(std::size_t bytes, const ModelLimits& limits);

/// Reads a file once from start to end, so it may be a pipe. Its weights go straight to `slab`, and
/// nothing refers to the source afterwards.
ModelFile read_model_file(const ModelSource& source, Slab& slab, const ModelLimits& limits);

}  // namespace infer
