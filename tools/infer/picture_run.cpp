#include "picture_run.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <unordered_map>

#include "base/error.h"
#include "frontend/result.h"
#include "frontend/terminal.h"
#include "input_shapes.h"
#include "ordered_map.h"
#include "progress.h"

namespace infer::cli {
namespace {

/// Loads the model, and tries again with one thread if the system has no room for more.
Model load(const hub::Located& file, Options options) {
  try {
    return file.load(options);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::out_of_memory || options.threads == 1) throw;
    options.threads = 1;
    return file.load(options);
  }
}

Status status_after(const Error& error) {
  return error.code() == ErrorCode::device_unavailable ? Status::device_unavailable
                                                       : Status::some_inputs_failed;
}

}  // namespace

PictureRun::PictureRun(const Arguments& arguments, PictureWalk::Scope scope)
    : arguments_(arguments), scope_(scope) {
  // If there is a picture for each core, one thread for each picture is faster than splitting every
  // layer among the threads.
  Options loading = with_shapes(arguments);
  loading.pictures_only = true;
  const int cores = loading.threads != 0 ? loading.threads : available_cores();
  const auto pictures = static_cast<int>(count_pictures(std::max(cores, 1)));
  if (pictures == cores) loading.threads = 1;
  if (arguments.models.size() > 1) loading.pool.emplace(loading.threads);
  for (const NamedModel& model : arguments.models) models_.push_back(load(model.located, loading));
  outputs_.emplace(arguments, models_);
  workers_ = std::max(pictures, 1);
}

Moderator PictureRun::moderator(bool needs_all) const {
  std::vector<NamedPredictor> named;
  std::vector<Juror> jurors;
  for (const Model& model : models_) {
    const NamedModel& given = arguments_.models[named.size()];
    named.push_back({given.name, Predictor(model, arguments_.options_for(given))});
    jurors.push_back(named.back().juror());
  }
  const Policy policy = settle_policy(arguments_.policy, jurors);
  if (policy.rules.empty())
    fail(ErrorCode::bad_config, "{}: {}", arguments_.model, no_policy_advice);
  for (const Juror& juror : jurors) {
    if (needs_all && jurors.size() > 1 &&
        std::ranges::count(policy.rules, juror.name, &Rule::model) == 0) {
      fail(ErrorCode::bad_config,
           R"(no rule would use the model '{0}': in a policy file, give a rule "model": "{0}")",
           juror.name);
    }
  }
  return {named, policy};
}

std::size_t PictureRun::count_pictures(std::size_t limit) const {
  PictureWalk entries = walk();
  std::size_t count = 0;
  while (count < limit && entries.next()) ++count;
  return count;
}

Status PictureRun::run(std::string_view csv_header, const Examine& examine,
                       const Filter& may_clash) {
  std::optional<Progress> progress;
  if (!arguments_.quiet && is_terminal(stderr)) {
    const std::size_t total = count_pictures(std::numeric_limits<std::size_t>::max());
    if (total > 1) progress.emplace(total);
  }

  // A picture may run out of memory only because the others hold it, so it gets a second try while
  // no other picture is being examined.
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
  std::unordered_map<std::string, Row> early_rows;
  if (may_clash && !arguments_.overwrite) {
    PictureWalk first_walk = walk();
    const auto next = [&] {
      std::optional<PictureWalk::Entry> entry = first_walk.next();
      while (entry && !may_clash(*entry)) entry = first_walk.next();
      return entry;
    };
    ordered_map(
        workers_, next,
        [&](const PictureWalk::Entry& entry, int worker) {
          return std::pair(entry.path, work(entry, worker));
        },
        [&](const auto& done) { early_rows.insert(done); });
  }
  const auto work_once = [&](const PictureWalk::Entry& entry, int worker) {
    const auto early = early_rows.find(entry.path);
    return early != early_rows.end() ? early->second : work(entry, worker);
  };

  if (arguments_.csv) fmt::print("{}\n", csv_header);
  Status status = Status::done;
  const auto print = [&](const Row& row) {
    if (row.count) row.count();
    if (row.error) status = std::max(status, status_after(*row.error));
    if (progress && (row.error || is_terminal(stdout))) progress->hide();
    fmt::print("{}", row.text);
    flush_output();
    if (row.error && !arguments_.json && !arguments_.csv) print_error(row.error->what());
    if (progress) progress->advance();
  };
  PictureWalk entries = walk();
  ordered_map(
      workers_, [&] { return entries.next(); }, work_once, print);
  progress.reset();
  if (!arguments_.quiet) entries.print_skipped();
  return status;
}

Status PictureRun::finish(Status status) const {
  const auto is_on_cpu = [](const Model& model) { return model.placement().device == "cpu"; };
  if (arguments_.options.device == "auto" && std::ranges::any_of(models_, is_on_cpu)) {
    // The GPU may still be starting, and the model's destructor would wait for it.
    flush_output();
    abandon_decoders();
    std::_Exit(static_cast<int>(status));
  }
  return status;
}

}  // namespace infer::cli
