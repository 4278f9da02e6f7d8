// What classifying and moderating share: the walk, the threads, the progress and the exit status.
#pragma once

#include <functional>
#include <optional>

#include "arguments.h"
#include "picture_walk.h"

namespace infer::cli {

/// What is printed of one picture.
struct Row {
  std::string text;
  std::optional<Error> error;  ///< Unless the text is JSON or CSV, it goes to standard error.
};

class PictureRun {
 public:
  /// Loads the model.
  explicit PictureRun(const Arguments& arguments);

  [[nodiscard]] const Model& model() const { return *model_; }
  [[nodiscard]] int workers() const { return workers_; }

  /// Prints a row for each picture, in order. It may end the process, with the status that it
  /// would return.
  Status run(std::string_view csv_header,
             const std::function<Row(const PictureWalk::Entry&, int worker)>& examine);

 private:
  const Arguments& arguments_;
  std::optional<Model> model_;
  int workers_;
};

}  // namespace infer::cli
