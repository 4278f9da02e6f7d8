#pragma once

namespace infer {

/// The scale and zero point of a quantised tensor: the unsigned byte `q` stands for
/// `scale * (q - zero)`. The integer `q - zero` is called a level. A file's int8 tensors are
/// described in the same way, with 128 added to both `q` and `zero`.
struct Quantization {
  float scale = 1;
  int zero = 0;

  bool operator==(const Quantization& other) const {
    return scale == other.scale && zero == other.zero;
  }
};

}  // namespace infer
