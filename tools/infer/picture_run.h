// What the commands for pictures share: the walk, the threads, the progress and the exit status.
#pragma once

#include <functional>
#include <optional>

#include "arguments.h"
#include "frontend/budget.h"
#include "outputs.h"
#include "picture_walk.h"

namespace infer::cli {

/// What is printed of one picture.
struct Row {
  std::string text;
  std::optional<Error> error;  ///< Unless the text is JSON or CSV, it goes to standard error.
  /// Called in output order, and only for the attempt that is printed.
  std::function<void()> count{};
};

class PictureRun {
 public:
  /// Loads the models, if there are any.
  PictureRun(const Arguments& arguments, PictureWalk::Scope scope);

  [[nodiscard]] const Model& model() const { return models_.front(); }
  [[nodiscard]] std::span<const Model> models() const { return models_; }
  /// Of all models. Throws bad_config if the policy has no rule at all, or `needs_all` and none for
  /// one.
  [[nodiscard]] Moderator moderator(bool needs_all) const;
  [[nodiscard]] Outputs& outputs() { return *outputs_; }
  [[nodiscard]] PictureWalk walk() const { return PictureWalk(arguments_.inputs, scope_); }
  [[nodiscard]] int workers() const { return workers_; }

  /// Waits until the pictures that are being decoded leave room for this one.
  [[nodiscard]] Budget::Loan make_room(const PictureReader& picture) {
    return {pixels_, pixels_to_budget(picture)};
  }

  using Examine = std::function<Row(const PictureWalk::Entry&, int worker)>;
  using Filter = std::function<bool(const PictureWalk::Entry&)>;

  /// Prints a row for each picture, in order. The pictures for which `may_clash` holds are examined
  /// before all others, so that a file in the way ends the command before it has written anything.
  Status run(std::string_view csv_header, const Examine& examine, const Filter& may_clash = {});

  /// Returns `status`, or exits with it at once if a GPU may still be starting.
  [[nodiscard]] Status finish(Status status) const;

 private:
  [[nodiscard]] std::size_t count_pictures(std::size_t limit) const;

  const Arguments& arguments_;
  const PictureWalk::Scope scope_;
  Budget pixels_{static_cast<std::int64_t>(available_memory() / memory_for_a_pixel)};
  std::vector<Model> models_;
  std::optional<Outputs> outputs_;
  int workers_;
};

}  // namespace infer::cli
