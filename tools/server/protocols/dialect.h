// The ways in which clients ask for verdicts. Each has a file of its own.
#pragma once

#include "server/http/message.h"
#include "server/service/pictures.h"

namespace infer::server {

struct Verdicts {
  std::span<const Upload> uploads;
  std::span<const Moderation> results;  ///< One for each upload.
  const Lineup::Filter& filter;
  const Settings& settings;

  [[nodiscard]] const Moderation& gravest() const;
};

/// One protocol's way to read a request for verdicts, and to write the replies.
struct Dialect {
  /// Finds the pictures in a body, like find_uploads().
  std::vector<Upload> (*read)(std::string_view body, std::string_view content_type,
                              std::size_t limit);
  Response (*write)(const Verdicts& verdicts);
  /// Makes the body of a refusal.
  Json (*word)(const Refusal& refusal);
  /// For a client that treats a refusal as a pass: makes the reply to send instead.
  Response (*write_unscored)(const Request& request, const Refusal& refusal) = nullptr;
};

extern const Dialect own_dialect;
extern const Dialect gate_dialect;
extern const Dialect misskey_dialect;
extern const Dialect openai_dialect;

/// How unsafe the picture is, from 0 to 1. A result without a score gives 0 for `allow`, and
/// otherwise 1.
inline float unsafe_score(const Moderation& result) {
  return result.score.value_or(result.verdict == Verdict::allow ? 0 : 1);
}

}  // namespace infer::server
