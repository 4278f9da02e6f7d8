// TensorProto to Tensor.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "infer/tensor.h"

namespace onnx {
class TensorProto;
}

namespace infer {

/// The type behind one of ONNX's type numbers, if infer has it.
std::optional<DataType> data_type_from_onnx(int64_t number);

/// Names any of ONNX's type numbers: "float16".
std::string onnx_type_name(int64_t number);

/// Moves the data out of `proto`, or reads it from a file under `folder` if it is external.
Tensor take_tensor(onnx::TensorProto& proto, const std::filesystem::path& folder);

/// Reads the contents of a .pb file. Empty if they are not a TensorProto.
std::optional<Tensor> parse_tensor_proto(const std::string& bytes,
                                         const std::filesystem::path& folder);

}  // namespace infer
