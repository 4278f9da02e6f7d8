// The replies that take no work: descriptions of the server and its models, and refusals.
#pragma once

#include "server/http/message.h"
#include "server/service/service.h"

namespace infer::server {

/// The Open Inference Protocol gives models versions. Here every model has just this version.
inline constexpr std::string_view model_version = "1";

/// In the form of the protocol that the request's path belongs to.
Response refusal_document(const Request& head, const Refusal& refusal);

Response status_document(Service& service, bool is_ready, int queue_depth);

// The Open Inference Protocol's.
Response server_document();
Response model_document(const ServedModel& model);
Response model_config_document(const ServedModel& served);

// From page.html and openapi.json, which the build embeds.
Response page_document();
Response openapi_document();

}  // namespace infer::server
