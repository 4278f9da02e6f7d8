#include "picture_run.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <limits>

#include "frontend/terminal.h"
#include "input_shapes.h"
#include "ordered_map.h"
#include "progress.h"

namespace infer::cli {
namespace {

/// With one thread, if the system has no room for more.
Model load(const std::string& file, Options options) {
  try {
    return Model::load(file, options);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::out_of_memory || options.threads == 1) throw;
    options.threads = 1;
    return Model::load(file, options);
  }
}

Status status_after(const Error& error) {
  return error.code() == ErrorCode::device_unavailable ? Status::device_unavailable
                                                       : Status::some_inputs_failed;
}

}  // namespace

PictureRun::PictureRun(const Arguments& arguments, PictureWalk::Scope scope)
    : arguments_(arguments), scope_(scope) {
  // With a picture for each core, a thread for each picture beats sharing out every layer.
  Options loading = with_shapes(arguments);
  const int cores = loading.threads != 0 ? loading.threads : available_cores();
  const auto pictures = static_cast<int>(count_pictures(std::max(cores, 1)));
  if (pictures == cores) loading.threads = 1;
  model_ = load(arguments.model, loading);
  workers_ = std::max(pictures, 1);
}

std::size_t PictureRun::count_pictures(std::size_t limit) const {
  PictureWalk walk(arguments_.inputs, scope_);
  std::size_t count = 0;
  while (count < limit && walk.next()) ++count;
  return count;
}

Status PictureRun::run(std::string_view csv_header,
                       const std::function<Row(const PictureWalk::Entry&, int)>& examine) {
  std::optional<Progress> progress;
  if (!arguments_.quiet && is_terminal(stderr)) {
    const std::size_t total = count_pictures(std::numeric_limits<std::size_t>::max());
    if (total > 1) progress.emplace(total);
  }

  if (arguments_.csv) fmt::print("{}\n", csv_header);
  PictureWalk walk(arguments_.inputs, scope_);
  // What a picture lacks, the others may hold. So it gets a second try, alone.
  Budget seats(workers_);
  const auto work = [&](const PictureWalk::Entry& entry, int worker) {
    std::optional<Budget::Loan> seat(std::in_place, seats, 1);
    Row row = examine(entry, worker);
    if (!row.error || row.error->code() != ErrorCode::out_of_memory || entry.path == "-")
      return row;
    seat.emplace(seats, workers_);
    stop_decoders();
    return examine(entry, worker);
  };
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
      workers_, [&] { return walk.next(); }, work, print);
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
