#pragma once

#include <atomic>
#include <list>

#include "server/http.h"
#include "server/picture_routes.h"
#include "server/routes.h"
#include "server/token.h"

namespace infer::server {

/// Admits requests, sends each to its route, and accounts for it.
class Service : public Handler {
 public:
  struct Parts {
    const Settings& settings;
    const Token& token;
    const HttpServer& http;
    std::list<ServedModel>& models;
    Log& log;
    Metrics& metrics;
    std::size_t default_top;
  };

  Service(const Parts& parts, int workers);

  std::optional<Response> screen(const Request& head) override;
  void handle(const Request& request, Reply reply) override;
  Response refuse(const Request& head, const Refusal& refusal) override;
  void finish(const Request& head, Response& response) override;
  void drain() override;

 private:
  Response describe(const RouteMatch& match);
  Response metrics_document();
  void work_on(const Request& request, const Reply& reply, int worker);

  // These throw a Refusal.
  [[nodiscard]] ServedModel& find_model(std::string_view name, std::string_view version) const;
  [[nodiscard]] PictureQuery picture_query(const Request& head, Route route) const;

  [[nodiscard]] std::optional<Response> refuse_if_full(const Request& head) const;
  [[nodiscard]] bool is_ready() const;

  Parts parts_;
  bool is_draining_ = false;
  /// A GPU's thread may still answer a request after the service has gone.
  std::shared_ptr<std::atomic<int>> queue_depth_ = std::make_shared<std::atomic<int>>(0);
  PictureRoutes pictures_;
  Workers workers_;
};

}  // namespace infer::server
