// POST /v2/models/NAME/infer, of the Open Inference Protocol.
#pragma once

#include "server/http/exchange.h"
#include "server/service/served_model.h"

namespace infer::server {

/// Call it on a worker. Throws a Refusal if the request is malformed, or its reply could never fit.
void answer_tensors(const std::shared_ptr<Exchange>& exchange, ServedModel& model,
                    const HttpSettings& limits);

}  // namespace infer::server
