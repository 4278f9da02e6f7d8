#pragma once

#include <atomic>
#include <list>

#include "server/service/pictures.h"

namespace infer::server {

/// The models, the workers and their queue. It knows no protocol.
class Service {
 public:
  /// Loads the models, and shares the policy out. Throws if it cannot start.
  Service(const Settings& settings, Log& log, Metrics& metrics);

  void start_gpus(const ServedModel::GiveUp& give_up);

  [[nodiscard]] std::list<ServedModel>& models() { return models_; }
  [[nodiscard]] Pictures& pictures() { return pictures_; }
  [[nodiscard]] int workers() const { return worker_count_; }
  [[nodiscard]] bool is_ready() const;

  /// The requests between enter() and leave().
  [[nodiscard]] int queue_depth() const { return queue_depth_; }
  [[nodiscard]] bool is_full() const { return queue_depth_ >= max_queue_; }

  /// `task` begins a request, on a worker.
  void enter(Workers::Task task);
  void leave() { --queue_depth_; }

 private:
  Metrics& metrics_;
  const int max_queue_;
  const int worker_count_;
  std::atomic<int> queue_depth_ = 0;
  Pictures pictures_;
  // Both have threads, which use what is above them.
  std::list<ServedModel> models_;
  Workers workers_;
};

}  // namespace infer::server
