// TensorProto to Tensor.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "base/file.h"
#include "base/slab.h"
#include "graph/tensor_type.h"

namespace onnx {
class TensorProto;
}

namespace infer {

/// The type behind one of ONNX's type numbers, if infer has it.
std::optional<DataType> data_type_from_onnx(int64_t number);

/// Names any of ONNX's type numbers: "float16".
std::string onnx_type_name(int64_t number);

/// External data is copied from files under `folder`, never mapped: a mapped file that someone
/// truncates would kill the process.
class TensorReader {
 public:
  TensorReader(std::filesystem::path folder, Slab& slab)
      : folder_(std::move(folder)), slab_(slab) {}

  /// Moves the data out of `proto`. `raw_data` stands for the field of that name.
  Tensor take(onnx::TensorProto& proto, std::optional<Slab::Piece> raw_data = {});

 private:
  Slab::Piece read_external(const onnx::TensorProto& proto, const TensorType& type);
  const InputFile& open(const std::filesystem::path& path);

  std::filesystem::path folder_;
  Slab& slab_;
  std::filesystem::path open_path_;
  std::unique_ptr<InputFile> open_file_;
};

/// Reads the contents of a .pb file. Empty if they are not a TensorProto.
std::optional<Tensor> parse_tensor_proto(const std::string& bytes,
                                         const std::filesystem::path& folder);

}  // namespace infer
