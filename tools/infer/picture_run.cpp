#include "picture_run.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <limits>

#include "frontend/terminal.h"
#include "ordered_map.h"
#include "progress.h"

namespace infer::cli {
namespace {

std::size_t count_pictures(const std::vector<std::string>& inputs, std::size_t limit) {
  PictureWalk walk(inputs);
  std::size_t count = 0;
  while (count < limit && walk.next()) ++count;
  return count;
}

Status status_after(const Error& error) {
  return error.code() == ErrorCode::device_unavailable ? Status::device_unavailable
                                                       : Status::some_inputs_failed;
}

}  // namespace

PictureRun::PictureRun(const Arguments& arguments) : arguments_(arguments) {
  // With a picture for each core, a thread for each picture beats sharing out every layer.
  Options loading = arguments.options;
  const int cores = loading.threads != 0 ? loading.threads : available_cores();
  const auto pictures = static_cast<int>(count_pictures(arguments.inputs, std::max(cores, 1)));
  if (pictures == cores) loading.threads = 1;
  model_ = Model::load(arguments.model, loading);
  workers_ = std::max(pictures, 1);
}

Status PictureRun::run(std::string_view csv_header,
                       const std::function<Row(const PictureWalk::Entry&, int)>& examine) {
  std::optional<Progress> progress;
  if (!arguments_.quiet && is_terminal(stderr)) {
    const std::size_t total =
        count_pictures(arguments_.inputs, std::numeric_limits<std::size_t>::max());
    if (total > 1) progress.emplace(total);
  }

  if (arguments_.csv) fmt::print("{}\n", csv_header);
  PictureWalk walk(arguments_.inputs);
  Status status = Status::done;
  const auto print = [&](const Row& row) {
    if (row.error) status = std::max(status, status_after(*row.error));
    if (progress && (row.error || is_terminal(stdout))) progress->hide();
    fmt::print("{}", row.text);
    flush_output();
    if (row.error && !arguments_.json && !arguments_.csv) print_error(row.error->what());
    if (progress) progress->advance();
  };
  ordered_map(
      workers_, [&] { return walk.next(); }, examine, print);
  progress.reset();
  if (!arguments_.quiet) walk.print_skipped();
  if (arguments_.options.device == "auto" && model_->placement().device == "cpu") {
    // The GPU may be starting, and the model's end would wait for that.
    flush_output();
    std::_Exit(static_cast<int>(status));
  }
  return status;
}

}  // namespace infer::cli
