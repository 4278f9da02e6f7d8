#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "server/http/message.h"

namespace infer::server {

/// The request's body without its Content-Encoding: a view of the body itself, or of `storage`.
/// Throws a Refusal as soon as the result passes `limit` bytes.
std::string_view plain_body(const Request& request, std::size_t limit, std::string& storage);

}  // namespace infer::server
