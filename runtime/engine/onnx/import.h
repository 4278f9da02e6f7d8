#pragma once

#include <map>
#include <string>
#include <vector>

#include "engine/graph/graph.h"
#include "engine/onnx/provenance.h"
#include "infer/model.h"

namespace infer {

/// All that a model file says.
struct Network {
  Graph graph;
  std::vector<TensorInfo> inputs;
  std::vector<TensorInfo> outputs;
  std::map<std::string, std::string> metadata;
  std::vector<std::string> labels;  ///< The class names from a ZipMap, if there is one.

  /// The file's own outputs. Those that the options add come after them.
  std::size_t own_outputs = 0;

  int opset = 0;
  std::string producer;
  ModelDescription description{};
  Provenance provenance{};
  /// See engine/signature.h. The importer leaves it empty.
  std::vector<std::size_t> deciding_inputs;
};

/// Reads an ONNX file of any IR version. Throws if it is damaged. A node that is valid but
/// unsupported only gets its `refusal` set, so that all of them can be reported together.
Network import_onnx(const ModelSource& source, const Options& options = {});

}  // namespace infer
