#pragma once

#include <random>

#include "server/http/server.h"
#include "server/protocols/picture_routes.h"
#include "server/protocols/routes.h"
#include "server/protocols/token.h"
#include "server/service/service.h"

namespace infer::server {

/// Admits requests, sends each to its route, and records it in the log and the metrics.
class Router : public Handler {
 public:
  struct Parts {
    const Settings& settings;
    const Swappable<Token>& token;
    const HttpServer& http;
    Service& service;
    Log& log;
    Metrics& metrics;
  };

  explicit Router(const Parts& parts) : parts_(parts) {}

  std::optional<Response> screen(const Request& head) override;
  [[nodiscard]] std::optional<Clock::duration> patience(const Request& head) const override;
  void handle(std::shared_ptr<Exchange> exchange) override;
  Response refuse(const Request& head, const Refusal& refusal) override;
  void finish(const Request& head, Response& response) override;
  void drain() override;

 private:
  Response describe(const RouteMatch& match);
  Response metrics_document();
  void work_on(const std::shared_ptr<Exchange>& exchange);

  // These throw a Refusal.
  [[nodiscard]] PictureQuery picture_query(const Request& head, Endpoint route,
                                           const std::shared_ptr<const Lineup>& lineup) const;
  void check_queue(const Request& head, int others) const;

  [[nodiscard]] bool is_admitted(const Request& head, const RouteMatch& match) const;
  [[nodiscard]] bool is_ready() const;
  void log_request(const Request& head, const Response& response, std::string_view pattern,
                   std::string_view id);

  Parts parts_;
  bool is_draining_ = false;
  std::mt19937_64 ids_{std::uint64_t{std::random_device()()} << 32U | std::random_device()()};
};

}  // namespace infer::server
