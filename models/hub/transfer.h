#pragma once

#include <chrono>
#include <map>

#include "infer/hub.h"

namespace infer::hub {

/// What came of one request, after its redirections.
struct Reply {
  std::size_t status = 0;
  std::map<std::string, std::string> headers;  ///< The last response's, by lower-case name.
  std::string linked_hash;  ///< The file's hash, as the hub gave it before redirecting to storage.
  bool is_redirected = false;
  std::chrono::seconds retry_after{};
  std::string fault;      ///< Why the connection failed. Empty if it did not.
  bool may_pass = false;  ///< Whether that fault may be temporary.

  /// The header's value without quotes. Empty if there is no such header.
  [[nodiscard]] std::string header(const std::string& name) const;
};

/// Receives the next bytes of a body with status 200 or 206, and is called at least once for such a
/// reply. Returns false to end the transfer.
using Receiver = std::function<bool(const Reply&, std::string_view bytes)>;

/// One GET through libcurl, from byte `start` on, with the hub's token.
Reply transfer(const std::string& url, std::uintmax_t start, const Receiver& receive,
               const Listener& listener);

}  // namespace infer::hub
