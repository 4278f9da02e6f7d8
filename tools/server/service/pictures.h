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
  /// What it refers to must last as long as the `Done` that comes with it.
  struct Order {
    std::vector<ServedModel*> models;  ///< The filter's, or else one.
    const Lineup::Filter* filter;      ///< For moderating.
    std::span<const Upload> uploads;   ///< At least one.
    std::size_t top;                   ///< 0 for every class.
    const std::atomic<bool>& is_abandoned;
  };
  /// Called on any thread, with an answer for each upload; or dropped, if memory runs out.
  template <typename Result>
  using Done = std::function<void(std::vector<Result>)>;

  Pictures(int threads, std::int64_t most_pixels, Metrics& metrics)
      : metrics_(metrics), lanes_(threads, most_pixels) {}

  /// The first lane.
  [[nodiscard]] Workers& entrance() { return lanes_[0]; }
  [[nodiscard]] const Workers& entrance() const { return lanes_[0]; }

  // Call these on one of its threads.
  void classify(Order order, Done<PlacedAnswer> done);
  void moderate(Order order, Done<Moderation> done);

 private:
  Metrics& metrics_;
  Lanes lanes_;
};

}  // namespace infer::server
