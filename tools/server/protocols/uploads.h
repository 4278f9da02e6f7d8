// The pictures in a request's body: raw, multipart or JSON.
#pragma once

#include <string_view>
#include <vector>

#include "server/http/message.h"
#include "server/service/pictures.h"

namespace infer::server {

/// Returns at least one upload, in order. The kind of body is detected from its content, since curl
/// labels every body a web form. Throws a Refusal if the body as a whole is malformed, or has more
/// than `limit` items.
std::vector<Upload> find_uploads(std::string_view body, std::string_view content_type,
                                 std::size_t limit);

/// Like find_uploads(), for a form that was written for another site, whose text fields may have
/// any names.
std::vector<Upload> find_uploads_in_any_form(std::string_view body, std::string_view content_type,
                                             std::size_t limit);

/// Decodes standard or URL-safe base64, with or without padding, line breaks or the prefix of a
/// data: URL. Throws a Refusal for anything else.
std::string from_base64(std::string text);

}  // namespace infer::server
