#pragma once

#include <atomic>

#include "frontend/result.h"
#include "server/service/lanes.h"
#include "server/service/lineup.h"

namespace infer::server {

struct Upload {
  std::string name = "-";
  std::string_view in_body{};
  std::string decoded{};         ///< In place of `in_body`, if the picture came as base64.
  std::optional<Error> fault{};  ///< Why this item holds no picture.

  [[nodiscard]] std::string_view bytes() const { return decoded.empty() ? in_body : decoded; }
};

/// Shares the pictures of a request out among the workers, and gathers their results.
class Pictures {
 public:
  /// One request's pictures. Everything that it refers to must live as long as the request's
  /// `Done`.
  struct Order {
    std::vector<ServedModel*> models;  ///< The filter's models, or the one that classifies.
    const Lineup::Filter* filter;      ///< Null unless the order is to moderate.
    std::span<const Upload> uploads;   ///< At least one.
    std::size_t top;                   ///< 0 for every class.
    const std::atomic<bool>& is_abandoned;
  };
  /// Called on any thread, with a result for each upload. It is never called if memory runs out, or
  /// if the order is abandoned.
  template <typename Result>
  using Done = std::function<void(std::vector<Result>)>;

  Pictures(int threads, std::int64_t most_pixels, Metrics& metrics)
      : metrics_(metrics), lanes_(threads, most_pixels) {}

  /// The first lane.
  [[nodiscard]] Workers& entrance() { return lanes_[0]; }
  [[nodiscard]] const Workers& entrance() const { return lanes_[0]; }

  // Call these on a thread of entrance().
  void classify(Order order, Done<PlacedAnswer> done);
  void moderate(Order order, Done<Moderation> done);

 private:
  Metrics& metrics_;
  Lanes lanes_;
};

}  // namespace infer::server
