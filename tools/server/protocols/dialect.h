// The ways in which clients ask for verdicts. Each has a file of its own.
#pragma once

#include "server/http/message.h"
#include "server/service/pictures.h"

namespace infer::server {

struct Verdicts {
  std::span<const Upload> uploads;
  std::span<const Moderation> results;  ///< One for each.
  const Lineup::Filter& filter;
  const Settings& settings;

  [[nodiscard]] const Moderation& gravest() const;
};

struct Dialect {
  /// As find_uploads().
  std::vector<Upload> (*read)(std::string_view body, std::string_view content_type,
                              std::size_t limit);
  Response (*write)(const Verdicts& verdicts);
  /// The body of a refusal.
  Json (*word)(const Refusal& refusal);
  /// For a client that takes a refusal as a pass: the reply in its place.
  Response (*write_unscored)(const Request& request, const Refusal& refusal) = nullptr;
};

extern const Dialect own_dialect;
extern const Dialect gate_dialect;
extern const Dialect misskey_dialect;
extern const Dialect openai_dialect;

/// From 0 to 1, also where a list decided.
inline float unsafe_score(const Moderation& result) {
  return result.score.value_or(result.verdict == Verdict::allow ? 0 : 1);
}

}  // namespace infer::server
