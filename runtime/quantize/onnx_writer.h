#pragma once

#include <string>

#include "engine/onnx/import.h"

namespace infer::quantize {

/// The contents of an ONNX file, for a network as load_portable() leaves it. Values keep their
/// names where those are unique. Throws if the file would be past protobuf's limit.
std::string write_onnx(const Network& network);

}  // namespace infer::quantize
