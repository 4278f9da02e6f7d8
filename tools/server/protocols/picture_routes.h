// The routes that take pictures.
#pragma once

#include "server/http/exchange.h"
#include "server/protocols/dialect.h"

namespace infer::server {

/// What a request asks of its pictures.
struct PictureQuery {
  std::shared_ptr<const Lineup> lineup;
  std::vector<ServedModel*> models;
  const Lineup::Filter* filter;  ///< Null if the request wants no verdict.
  const Dialect* dialect;
  std::size_t top;
};

/// Call this on a worker thread. Throws a Refusal if the body is malformed.
void answer_pictures(const std::shared_ptr<Exchange>& exchange, const PictureQuery& query,
                     const Settings& settings, Pictures& pictures, Metrics& metrics);

}  // namespace infer::server
