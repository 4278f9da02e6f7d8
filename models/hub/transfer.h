#pragma once

#include <chrono>
#include <map>

#include "infer/hub.h"

namespace infer::hub {

/// What came of one request, after its redirections.
struct Reply {
  std::size_t status = 0;
  std::map<std::string, std::string> headers;  ///< Of the last response, by names in lower case.
  std::string linked_hash;  ///< What the hub named before it sent us on to a store.
  bool is_redirected = false;
  std::chrono::seconds retry_after{};
  std::string fault;      ///< Why the connection failed. Empty if it did not.
  bool may_pass = false;  ///< Of that fault.

  /// Without quotes. Empty if there is none.
  [[nodiscard]] std::string header(const std::string& name) const;
};

/// Takes the next bytes of a body with status 200 or 206. It is called at least once for those, and
/// returns false to end the transfer.
using Receiver = std::function<bool(const Reply&, std::string_view bytes)>;

/// One GET through libcurl, from byte `start` on, with the hub's token.
Reply transfer(const std::string& url, std::uintmax_t start, const Receiver& receive,
               const Listener& listener);

}  // namespace infer::hub
