#include "server/service/service.h"

#include <fmt/core.h>

#include <algorithm>
#include <thread>
#include "frontend/terminal.h"

namespace infer::server {
namespace {

int count_workers(int threads) {
  if (threads < 0 || threads > 1024) {
    throw Error(ErrorCode::bad_argument, fmt::format("threads cannot be {}", threads));
  }
  return threads != 0 ? threads : available_cores();
}

/// A list that has become empty is far more often a failed copy than a decision.
void refuse_emptied(const std::optional<std::size_t>& before, const std::optional<std::size_t>& now,
                    const std::filesystem::path& file) {
  if (before > 0U && now == 0U) {
    throw Error(
        ErrorCode::bad_config,
        fmt::format("{}: the list had {} hashes and is now empty; to empty it, restart the server",
                    file.string(), *before));
  }
}

}  // namespace

Service::Service(const Settings& settings, Log& log, Metrics& metrics)
    : settings_(settings),
      log_(log),
      metrics_(metrics),
      worker_count_(count_workers(settings.options.threads)),
      stall_timeout_(settings.stall_timeout),
      pictures_(worker_count_, settings.max_pixels_in_flight, metrics) {
  pictures_.entrance().keep_all();
  if (settings.classifier.limits.decoders == Decoders::confined) confinement_ = check_confinement();
  lineup_.exchange(load({}));
}

std::shared_ptr<const Lineup> Service::load(const std::function<void()>& watch) const {
  const std::shared_ptr<const Lineup> earlier = lineup();
  const auto notice = [&](std::string_view message) {
    log_.write("info", "notice", {{"message", message}});
  };
  return std::make_shared<Lineup>(
      settings_, earlier.get(), worker_count_,
      hub::Listener{notice, !earlier && !settings_.quiet ? print_download : nullptr, watch}, log_,
      metrics_);
}

void Service::start_gpus(const ServedModel::GiveUp& give_up) {
  for (const auto first = lineup(); const auto& model : first->models()) model->start_gpu(give_up);
}

void Service::reload(const std::function<void()>& watch) {
  const std::shared_ptr<const Lineup> earlier = lineup();
  const std::shared_ptr<const Lineup> next = load(watch);
  const Moderator::Lists before = earlier->lists();
  refuse_emptied(before.blocked, next->lists().blocked, settings_.policy.block_list);
  refuse_emptied(before.allowed, next->lists().allowed, settings_.policy.allow_list);
  const auto failure = std::make_shared<Swappable<Error>>();
  for (const auto& model : next->models()) {
    if (std::ranges::count(earlier->models(), model) > 0) continue;
    model->start_gpu(
        [failure](const Error& error) { failure->exchange(std::make_shared<Error>(error)); });
    while (!model->is_ready()) {
      if (const auto error = failure->get()) throw Error(*error);
      watch();
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
  }
  retired_.push_back(earlier);
  lineup_.exchange(next);
}

std::vector<std::string> Service::report_changes(const std::vector<Lineup::Part>& earlier) const {
  std::vector<std::string> changes;
  for (const Lineup::Part& part : lineup()->parts()) {
    const auto before = std::ranges::find_if(earlier, [&](const Lineup::Part& other) {
      return other.kind == part.kind && other.name == part.name && other.model == part.model;
    });
    if (before != earlier.end() && *before == part) continue;
    std::vector<Log::Field> fields{
        {"kind", part.kind}, {"name", part.name}, {"model", part.model}, {"digest", part.digest}};
    if (before != earlier.end()) fields.emplace_back("earlier_digest", before->digest);
    if (!part.policy.empty()) fields.emplace_back("policy", Log::JsonText{part.policy});
    log_.write("info", "in_use", fields);
    const std::string change = part.kind + " " + part.name;
    if (std::ranges::count(changes, change) == 0) changes.push_back(change);
  }
  return changes;
}

void Service::report_lists() const {
  const Moderator::Lists lists = lineup()->lists();
  std::vector<Log::Field> fields;
  const auto report = [&](const char* name, const std::optional<std::size_t>& count) {
    if (!count) return;
    fields.emplace_back(name, static_cast<std::int64_t>(*count));
    metrics_.list_entries.Add({{"list", name}}).Set(static_cast<double>(*count));
  };
  report("block_list", lists.blocked);
  report("allow_list", lists.allowed);
  if (lists.blocked && lists.allowed) report("on_both", lists.on_both.size());
  if (!fields.empty()) log_.write("info", "lists", fields);
  for (const std::string& warning : lists.warnings)
    log_.write("warning", "notice", {{"message", warning}});
}

void Service::tidy() {
  std::erase_if(retired_, [](const auto& lineup) { return lineup.use_count() == 1; });
}

bool Service::is_moving() const { return !pictures_.entrance().is_stuck_for(stall_timeout_); }

bool Service::is_ready() const { return is_moving() && lineup()->is_ready(); }

void Service::enter(const void* request, Workers::Task task) {
  pictures_.entrance().submit(request, [this, task = std::move(task), queued = Clock::now()] {
    metrics_.time_stage("queue", queued);
    task();
  });
}

}  // namespace infer::server
