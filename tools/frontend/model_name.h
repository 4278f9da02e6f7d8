#pragma once

#include <string>

namespace infer::cli {

struct NamedFile {
  std::string name;
  std::string file;  ///< Or whatever else hub::locate() takes.
};

/// Takes FILE or NAME=FILE. The default name is that of the file or the repository. For a file
/// named model.onnx, it is the folder's name, as in NAME/model.onnx, NAME/onnx/model.onnx and
/// Triton's NAME/1/model.onnx.
NamedFile name_model(const std::string& argument);

}  // namespace infer::cli
