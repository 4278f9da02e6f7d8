#pragma once

#include "pictures/vision/heads/output.h"

namespace infer {

/// Reads an output as one vector for each picture.
class EmbeddingHead {
 public:
  /// Whether the output's name or its last operator shows that it is an embedding, and not scores.
  static bool suits(const Output& output);

  /// Whether the output is a list of plain numbers, as long as embeddings are and classes seldom.
  static bool has_usual_width(const Output& output);

  /// Among outputs that suit, the lower the better.
  static int preference(const Output& output);

  /// Unless `keeps_all` is set, a feature map gives the mean of each channel, and a sequence of
  /// tokens gives its first token.
  EmbeddingHead(Output output, bool keeps_all, bool channels_last);

  [[nodiscard]] const Output& output() const { return output_; }

  [[nodiscard]] std::vector<float> read(std::vector<float> values) const;

 private:
  Output output_;
  int64_t length_;
  int64_t places_ = 1;  // The number of positions that are averaged.
  bool channels_last_;
};

}  // namespace infer
