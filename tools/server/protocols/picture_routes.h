// POST /v1/classify and POST /v1/moderate.
#pragma once

#include "server/http/exchange.h"
#include "server/service/service.h"

namespace infer::server {

/// What a request asks of its pictures.
struct PictureQuery {
  std::vector<ServedModel*> models;
  bool moderates;
  std::size_t top;
};

/// Call it on a worker. Throws a Refusal if the body is malformed.
void answer_pictures(const std::shared_ptr<Exchange>& exchange, const PictureQuery& query,
                     const Settings& settings, Pictures& pictures, Metrics& metrics);

}  // namespace infer::server
