#pragma once

namespace infer {

/// The 256 values of a quantised tensor: the unsigned byte `q` stands for `scale * (q - zero)`.
/// `q - zero` is called a level. A file's signed bytes are the same levels with 128 added to both.
struct Quantization {
  float scale = 1;
  int zero = 0;

  bool operator==(const Quantization& other) const {
    return scale == other.scale && zero == other.zero;
  }
};

}  // namespace infer
