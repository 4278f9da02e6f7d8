#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "server/http/exchange.h"

namespace infer::server {

/// The request's body without its Content-Encoding: a view of the body itself, or of `storage`.
/// Throws a Refusal as soon as the result passes `limit` bytes, or fills the buffers.
std::string_view plain_body(Exchange& exchange, std::size_t limit, std::string& storage);

}  // namespace infer::server
