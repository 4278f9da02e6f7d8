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
  std::size_t agreeing = 0;  ///< On the best class.
  double drift = 0;          ///< The mean.
  std::vector<ChangedVerdict> changed_verdicts{};
  /// The medians for one picture, without decoding it.
  double ms_before = 0;
  double ms_after = 0;
};

/// Runs both on each picture, in turn, so that a busy machine slows both alike.
class Comparer {
 public:
  /// The classifiers rank every class. Without a rulebook, no verdict changes.
  Comparer(Classifier& before, Classifier& after, const std::optional<Rulebook>& rulebook)
      : before_{before}, after_{after}, rulebook_(rulebook) {}

  /// Throws if either has no scores for the picture, which then does not count.
  void see(const std::string& file, const Tensor& input);

  [[nodiscard]] std::size_t pictures() const { return sums_.pictures; }

  /// After at least one picture.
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
