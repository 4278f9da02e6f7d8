// The pictures in a request's body: raw, multipart or JSON.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "server/message.h"

namespace infer::server {

struct Upload {
  std::string name = "-";
  std::string_view in_body{};
  std::string decoded{};           ///< In place of `in_body`, if the picture came as base64.
  std::optional<Refusal> fault{};  ///< Why this item holds no picture.

  [[nodiscard]] std::string_view bytes() const { return decoded.empty() ? in_body : decoded; }
};

/// At least one, in order. The form is told by the content, since curl calls everything a web form.
/// Throws a Refusal if the body as a whole is malformed, or has more than `limit` items.
std::vector<Upload> find_uploads(std::string_view body, std::string_view content_type,
                                 std::size_t limit);

}  // namespace infer::server
