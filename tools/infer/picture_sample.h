#pragma once

#include <functional>
#include <optional>
#include <string>
#include <unordered_set>
#include <vector>

#include "infer/classifier.h"
#include "picture_walk.h"

namespace infer::cli {

/// A sample of distinct pictures from the whole walk, shuffled by the hashes of their names. Sorted
/// folders are thus sampled evenly, and neither a bad picture nor the order of the arguments
/// changes the order of the other pictures.
class PictureSample {
 public:
  struct Picture {
    std::string file;
    Tensor input;
  };

  /// Exhausts `walk`, and keeps the first `most` names in the shuffled order. `fail` is called for
  /// each folder and picture that cannot be read.
  PictureSample(PictureWalk& walk, std::size_t most, const Classifier& classifier,
                std::function<void(const std::string& file, const Error&)> fail);

  /// The next picture that can be read, and that does not look exactly like an earlier one.
  std::optional<Picture> next();

  /// The number of files that have not been tried yet.
  [[nodiscard]] std::size_t remaining() const { return files_.size(); }

  /// The number of pictures skipped so far as duplicates.
  [[nodiscard]] std::size_t duplicates() const { return duplicates_; }

 private:
  std::optional<Tensor> prepare(const PictureWalk::Entry& entry) const;

  const Classifier& classifier_;
  std::function<void(const std::string&, const Error&)> fail_;
  std::vector<std::string> files_;  // In reverse order.
  std::unordered_set<std::size_t> fingerprints_;
  std::size_t duplicates_ = 0;
};

}  // namespace infer::cli
