// NumPy's .npy format.
#pragma once

#include <string>
#include <string_view>

#include "engine/graph/tensor_type.h"

namespace infer {

bool is_npy(std::string_view file);

/// Reads versions 1 to 3, in either byte order and either axis order.
Tensor parse_npy(std::string_view file);

/// The header of a .npy file that holds a tensor of this type.
std::string npy_header(const TensorType& type);

}  // namespace infer
