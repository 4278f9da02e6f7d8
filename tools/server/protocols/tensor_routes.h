// POST /v2/models/NAME/infer, of the Open Inference Protocol.
#pragma once

#include "server/http/exchange.h"
#include "server/service/lineup.h"

namespace infer::server {

/// Call this on a worker thread. Throws a Refusal if the request is malformed, or if its reply
/// could never fit in the buffers.
void answer_tensors(const std::shared_ptr<Exchange>& exchange,
                    const std::shared_ptr<const Lineup>& lineup, ServedModel& model,
                    const HttpSettings& limits);

}  // namespace infer::server
