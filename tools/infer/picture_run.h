// What classifying and moderating share: the walk, the threads, the progress and the exit status.
#pragma once

#include "arguments.h"
#include "server/result.h"

namespace infer::cli {

using server::Result;

/// How a command prints a result, unless that is as JSON.
struct ResultFormats {
  std::string_view csv_header;
  void (*print_as_csv)(const Result&);
  void (*print_as_text)(const Result&);
};

class PictureRun {
 public:
  /// Loads the model. The results have `arguments.classifier.top` predictions.
  PictureRun(const Arguments& arguments, const ClassifierOptions& options);

  [[nodiscard]] const std::vector<std::string>& labels() const;

  /// Prints a result for each picture, in order. Without a policy, it only classifies.
  Status run(const server::Policy* policy, const ResultFormats& formats);

 private:
  const Arguments& arguments_;
  std::vector<Classifier> classifiers_;
};

}  // namespace infer::cli
