#pragma once

#include "server/service/pictures.h"
#include "server/service/swappable.h"

namespace infer::server {

/// The models and the workers. It knows no protocol.
class Service {
 public:
  /// Loads the models and the policies. Throws if the service cannot start.
  Service(const Settings& settings, Log& log, Metrics& metrics);

  void start_gpus(const ServedModel::GiveUp& give_up);

  /// The current lineup. Hold it for as long as you work on a request.
  [[nodiscard]] std::shared_ptr<const Lineup> lineup() const { return lineup_.get(); }

  // Only the reloader's thread calls reload() and tidy(), so no request waits for them.

  /// Loads the policies and any changed model again, and swaps them in once they are ready. If it
  /// throws, nothing has changed. `watch` is called now and then, and may throw to cancel.
  void reload(const std::function<void()>& watch);
  /// Logs each model, policy and list that `earlier` lacks, and returns their kinds and names.
  [[nodiscard]] std::vector<std::string> report_changes(
      const std::vector<Lineup::Part>& earlier) const;
  /// Tells the log and the metrics what the lists of hashes hold.
  void report_lists() const;
  /// Frees the earlier lineups that no request holds any more.
  void tidy();

  [[nodiscard]] Pictures& pictures() { return pictures_; }
  [[nodiscard]] int workers() const { return worker_count_; }
  /// Nothing if decoders run in this process.
  [[nodiscard]] const std::optional<Confinement>& confinement() const { return confinement_; }

  [[nodiscard]] bool is_moving() const;
  [[nodiscard]] bool is_ready() const;

  /// Queues `task`, which is the first work on `request`, for a worker.
  void enter(const void* request, Workers::Task task);

 private:
  [[nodiscard]] std::shared_ptr<const Lineup> load(const std::function<void()>& watch) const;

  const Settings& settings_;
  Log& log_;
  Metrics& metrics_;
  const int worker_count_;
  const Clock::duration stall_timeout_;
  std::optional<Confinement> confinement_;
  // These own threads that use the members above, so they come last.
  Swappable<Lineup> lineup_;
  std::vector<std::shared_ptr<const Lineup>> retired_;
  Pictures pictures_;
};

}  // namespace infer::server
