#pragma once

#include <string>

namespace infer::cli {

struct NamedFile {
  std::string name;
  std::string file;  ///< Or whatever else hub::locate() takes.
};

/// Takes FILE or NAME=FILE. Unless it is given, the name is the file's or the repository's. Where
/// that says nothing, as in NAME/model.onnx, NAME/onnx/model.onnx and Triton's NAME/1/model.onnx,
/// it is the folder's.
NamedFile name_model(const std::string& argument);

}  // namespace infer::cli
