// POST /v2/models/NAME/infer, of the Open Inference Protocol.
#pragma once

#include "server/http/message.h"
#include "server/service/served_model.h"

namespace infer::server {

/// Call it on a worker. Throws a Refusal, and does not reply, if the request is malformed.
void answer_tensors(const Request& request, ServedModel& model, std::size_t max_body,
                    const Reply& reply, int worker);

}  // namespace infer::server
