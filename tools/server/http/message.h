// Requests and replies, as the routes see them.
#pragma once

#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "infer/error.h"
#include "server/settings.h"

namespace infer::server {

struct Request {
  std::string method{};
  std::string path{};  ///< With its percent signs decoded, as the query's values are.
  std::multimap<std::string, std::string> query{};
  std::map<std::string, std::string> headers{};  ///< By their names in lower case.
  std::string body{};
  Clock::time_point began{};

  /// Empty if the request has no such header.
  [[nodiscard]] std::string_view header(const std::string& name) const;
};

struct Response {
  int status = 200;
  std::string body{};
  std::string_view content_type = "application/json";
  std::vector<std::pair<std::string, std::string>> headers{};
  /// For the log: named JSON values about each picture, with the gravest first.
  std::vector<std::vector<std::pair<std::string_view, std::string>>> accounts{};
  /// For the log and the metrics: the status of a refusal that the client gets as a 200.
  std::optional<int> unscored_status{};
};

std::string percent_decoded(std::string_view text);

/// Why a request, or one of its pictures, gets no result.
class Refusal : public std::runtime_error {
 public:
  /// `code` must be a literal.
  Refusal(int status, std::string_view code, const std::string& message)
      : std::runtime_error(message), status_(status), code_(code) {}
  explicit Refusal(const Error& error);

  /// Whatever exception is being handled, as a refusal.
  static Refusal current();

  static Refusal bad_request(const std::string& message) { return {400, "bad_request", message}; }
  static Refusal not_found(const std::string& message) { return {404, "not_found", message}; }
  static Refusal too_large(const std::string& message) { return {413, "limit_exceeded", message}; }
  static Refusal overloaded(const std::string& message) { return {503, "overloaded", message}; }
  static Refusal full_buffers() { return overloaded("the server's buffers are full"); }
  static Refusal out_of_memory() { return {503, "out_of_memory", "the server is out of memory"}; }

  [[nodiscard]] int status() const { return status_; }
  [[nodiscard]] std::string_view code() const { return code_; }

 private:
  int status_;
  std::string_view code_;
};

}  // namespace infer::server
