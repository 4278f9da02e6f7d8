#pragma once

#include <list>

#include "server/service/pictures.h"

namespace infer::server {

/// The models and the workers. It knows no protocol.
class Service {
 public:
  /// Loads the models, and shares the policy out. Throws if it cannot start.
  Service(const Settings& settings, Log& log, Metrics& metrics);

  void start_gpus(const ServedModel::GiveUp& give_up);

  [[nodiscard]] std::list<ServedModel>& models() { return models_; }
  /// The models that have every rule among them, in order. Empty if none moderates.
  [[nodiscard]] const std::vector<ServedModel*>& judges() const { return judges_; }
  [[nodiscard]] Pictures& pictures() { return pictures_; }
  [[nodiscard]] int workers() const { return worker_count_; }
  /// Nothing if decoders run in this process.
  [[nodiscard]] const std::optional<Confinement>& confinement() const { return confinement_; }

  [[nodiscard]] bool is_moving() const;
  [[nodiscard]] bool is_ready() const;

  /// `task` begins a request, on a worker.
  void enter(const void* request, Workers::Task task);

 private:
  Metrics& metrics_;
  const int worker_count_;
  const Clock::duration stall_timeout_;
  std::optional<Confinement> confinement_;
  std::vector<ServedModel*> judges_;
  // Both have threads, which use what is above them.
  std::list<ServedModel> models_;
  Pictures pictures_;
};

}  // namespace infer::server
