// POST /v1/classify and POST /v1/moderate.
#pragma once

#include "server/budget.h"
#include "server/served_model.h"
#include "server/workers.h"

namespace infer::server {

/// What a request asks of its pictures.
struct PictureQuery {
  ServedModel& model;
  const Policy* policy;  ///< Null to classify only.
  std::size_t top;
};

/// Shares the pictures of a request out among the workers, and gathers their results.
class PictureRoutes {
 public:
  PictureRoutes(const Settings& settings, Workers& workers, Metrics& metrics);

  /// Call it on a worker. Throws a Refusal, and does not reply, if the body is malformed.
  void answer(const Request& request, const PictureQuery& query, const Reply& reply, int worker);

 private:
  class Exchange;
  void examine(const std::shared_ptr<Exchange>& exchange, std::size_t index, int worker);

  const Settings& settings_;
  Workers& workers_;
  Metrics& metrics_;
  Budget pixels_;
};

}  // namespace infer::server
