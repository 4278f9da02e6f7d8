// TensorProto to Tensor.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "base/slab.h"
#include "engine/graph/attributes.h"
#include "engine/graph/tensor_type.h"
#include "engine/onnx/external_data.h"
#include "infer/model.h"

namespace infer {

/// The DataType for one of ONNX's type numbers, if there is one. 16-bit floats give float32.
std::optional<DataType> data_type_from_onnx(int64_t number);

/// Whether the number is float16's or bfloat16's.
bool is_narrow_real(int64_t number);

/// Whether the number is int16's or uint16's. A model's constants of those types are read as int32.
bool is_wide_integer(int64_t number);

/// Whether the number is that of a 16-bit integer or a float8. Those serve only as the levels of
/// QuantizeLinear and DequantizeLinear. A model's float8 constants are read as float32.
bool is_only_for_levels(int64_t number);

/// Names any of ONNX's type numbers: "float16".
std::string onnx_type_name(int64_t number);

/// The value of a numeric attribute as a tensor.
Tensor as_tensor(const Attribute& attribute);

/// Reads the tensors of the file `referrer`. Its size, `file_bytes`, counts towards the limits.
class TensorReader {
 public:
  TensorReader(std::filesystem::path referrer, Slab& slab, const ModelLimits& limits,
               std::size_t file_bytes = 0, Provenance* provenance = nullptr)
      : external_(std::move(referrer), slab, provenance),
        slab_(slab),
        limits_(limits),
        file_bytes_(file_bytes) {}

  /// Throws if the graph's initializers will take the model past its limits.
  void foresee(const proto::Graph& graph) const;

  /// The result may share the raw data of `stored`.
  Tensor read(const proto::Tensor& stored);

 private:
  Tensor widen(const proto::Tensor& stored, const std::optional<Slab::Piece>& raw_data,
               const TensorType& type);
  Tensor widen_integers(std::span<const std::byte> raw_data, bool is_signed,
                        const TensorType& type);

  ExternalData external_;
  Slab& slab_;
  ModelLimits limits_;
  std::size_t file_bytes_;
};

/// Reads the contents of a .pb file. Empty if they are not a TensorProto.
std::optional<Tensor> parse_tensor_proto(const std::string& bytes,
                                         const std::filesystem::path& path);

}  // namespace infer
