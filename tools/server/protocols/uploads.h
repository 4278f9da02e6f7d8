// The pictures in a request's body: raw, multipart or JSON.
#pragma once

#include <string_view>
#include <vector>

#include "server/http/message.h"
#include "server/service/pictures.h"

namespace infer::server {

/// At least one, in order. The form is told by the content, since curl calls everything a web form.
/// Throws a Refusal if the body as a whole is malformed, or has more than `limit` items.
std::vector<Upload> find_uploads(std::string_view body, std::string_view content_type,
                                 std::size_t limit);

/// The same for a form that was written for another site. Its text fields may have any names.
std::vector<Upload> find_uploads_in_any_form(std::string_view body, std::string_view content_type,
                                             std::size_t limit);

/// Takes either alphabet, with or without padding, line breaks or the prefix of a data: URL. Throws
/// a Refusal for anything else.
std::string from_base64(std::string text);

}  // namespace infer::server
