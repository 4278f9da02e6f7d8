// How a quantised classifier differs from its original.
#pragma once

#include <string>
#include <vector>

#include "infer/classifier.h"
#include "infer/moderator.h"

namespace infer::cli {

struct Comparison {
  struct ChangedVerdict {
    std::string file;
    Verdict before;
    Verdict after;
  };

  std::size_t pictures = 0;
  std::size_t agreeing = 0;  ///< The pictures that keep their best class.
  double drift = 0;          ///< The mean over the pictures.
  std::vector<ChangedVerdict> changed_verdicts{};
  /// The median times for one picture, without its decoding.
  double ms_before = 0;
  double ms_after = 0;
};

/// Runs both classifiers on each picture in turn, so that a busy machine slows both alike.
class Comparer {
 public:
  /// Both classifiers must return every class. Without a rulebook, verdicts are not compared.
  Comparer(Classifier& before, Classifier& after, const std::optional<Rulebook>& rulebook)
      : before_{before}, after_{after}, rulebook_(rulebook) {}

  /// Throws if either classifier has no scores for the picture, which is then not counted.
  void see(const std::string& file, const Tensor& input);

  [[nodiscard]] std::size_t pictures() const { return sums_.pictures; }

  /// Call this only after at least one picture.
  [[nodiscard]] Comparison result() const;

 private:
  struct Side {
    Classifier& classifier;
    std::vector<double> milliseconds{};

    std::vector<Prediction> rank(const Tensor& input);
  };

  Side before_;
  Side after_;
  const std::optional<Rulebook>& rulebook_;
  Comparison sums_;
};

}  // namespace infer::cli
