// Tensors as the Open Inference Protocol writes them: JSON, binary, or a ranking.
#pragma once

#include <nlohmann/json.hpp>
#include <span>
#include <string>
#include <string_view>

#include "frontend/json.h"

namespace infer::server {

/// Such as "FP32".
std::string_view datatype_name(DataType type);

/// Reads one item of a request's "inputs". If its data is binary, that is taken from the front of
/// `binary`. Throws a Refusal, or nlohmann's exception if a member is missing or of the wrong type.
Tensor read_tensor(const nlohmann::json& item, const TensorInfo& declared,
                   std::string_view& binary);

/// Whether an item of "inputs" is FP16. An input accepts that only if the model file declares it as
/// float16.
bool is_half(const nlohmann::json& item);

/// The item of "inputs" for a raw request, whose body is just the model's only input as a batch of
/// one.
cli::Json describe_raw(const TensorInfo& declared, std::size_t bytes);

/// These return an item for a reply's "outputs", without its name. The data is appended to
/// `binary`, or goes into the item if `binary` is null.
cli::Json write_tensor(const Tensor& tensor, bool as_half, std::string* binary);

/// The `count` largest elements of each input of the batch, as "value:index:label".
cli::Json write_ranking(const Tensor& tensor, std::size_t count,
                        std::span<const std::string> labels, std::string* binary);

}  // namespace infer::server
