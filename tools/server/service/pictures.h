#pragma once

#include "frontend/result.h"
#include "server/service/budget.h"
#include "server/service/served_model.h"
#include "server/service/workers.h"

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
  struct Order {
    ServedModel& model;
    std::span<const Upload> uploads;  ///< At least one. They must last until the results have come.
    std::size_t top;                  ///< 0 for every class.
  };
  /// Called once, on any thread, with a result for each upload. It may not throw.
  template <typename Result>
  using Done = std::function<void(std::vector<Result>)>;

  Pictures(std::int64_t most_pixels, Workers& workers, Metrics& metrics)
      : workers_(workers), metrics_(metrics), pixels_(most_pixels) {}

  // Call these on a worker.
  void classify(const Order& order, int worker, Done<Classification> done);
  void moderate(const Order& order, int worker, Done<Moderation> done);

 private:
  template <typename Case, typename Judge, typename Result>
  void share_out(const Order& order, const Judge& judge, int worker, Done<Result> done);
  template <typename Examination>
  void examine(const Upload& upload, ServedModel& model, int worker,
               const std::shared_ptr<Examination>& examination);

  Workers& workers_;
  Metrics& metrics_;
  Budget pixels_;
};

}  // namespace infer::server
