#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "graph/graph.h"
#include "infer/model.h"

namespace infer {

/// All that a model file says.
struct Network {
  Graph graph;
  std::vector<TensorInfo> inputs;
  std::vector<TensorInfo> outputs;
  std::map<std::string, std::string> metadata;
  int opset = 0;
  std::string producer;
  std::vector<std::size_t>
      deciding_inputs;  ///< See engine/signature.h. The importer leaves it empty.
};

/// Reads an ONNX file of any IR version. Throws if it is damaged. A node that is valid but
/// unsupported only gets its `refusal` set, so that all of them can be reported together.
Network import_onnx(const std::filesystem::path& path, const ModelLimits& limits = {});

}  // namespace infer
