// POST /v1/classify and POST /v1/moderate.
#pragma once

#include "server/http/message.h"
#include "server/service/service.h"

namespace infer::server {

/// What a request asks of its pictures.
struct PictureQuery {
  ServedModel& model;
  bool moderates;
  std::size_t top;
};

/// Call it on a worker. Throws a Refusal, and does not reply, if the body is malformed.
void answer_pictures(const Request& request, const PictureQuery& query, const Settings& settings,
                     Pictures& pictures, Metrics& metrics, const Reply& reply, int worker);

}  // namespace infer::server
