#pragma once

#include <filesystem>
#include <string>

namespace infer::server {

struct NamedFile {
  std::string name;
  std::filesystem::path file;
};

/// Takes FILE or NAME=FILE. Unless it is given, the name is the file's. Where that says nothing, as
/// in NAME/model.onnx, NAME/onnx/model.onnx and Triton's NAME/1/model.onnx, it is the folder's.
NamedFile name_model(const std::string& argument);

}  // namespace infer::server
