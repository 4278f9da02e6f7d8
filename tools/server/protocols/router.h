#pragma once

#include "server/http/server.h"
#include "server/protocols/picture_routes.h"
#include "server/protocols/routes.h"
#include "server/protocols/token.h"

namespace infer::server {

/// Admits requests, sends each to its route, and accounts for it.
class Router : public Handler {
 public:
  struct Parts {
    const Settings& settings;
    const Token& token;
    const HttpServer& http;
    Service& service;
    Log& log;
    Metrics& metrics;
  };

  explicit Router(const Parts& parts) : parts_(parts) {}

  std::optional<Response> screen(const Request& head) override;
  void handle(std::shared_ptr<Exchange> exchange) override;
  Response refuse(const Request& head, const Refusal& refusal) override;
  void finish(const Request& head, Response& response) override;
  void drain() override;

 private:
  Response describe(const RouteMatch& match);
  Response metrics_document();
  void work_on(const std::shared_ptr<Exchange>& exchange);

  // These throw a Refusal.
  [[nodiscard]] ServedModel& find_model(std::string_view name, std::string_view version) const;
  [[nodiscard]] PictureQuery picture_query(const Request& head, Route route) const;
  void check_queue(int others) const;

  [[nodiscard]] bool is_ready() const;

  Parts parts_;
  bool is_draining_ = false;
};

}  // namespace infer::server
