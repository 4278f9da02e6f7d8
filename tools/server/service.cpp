#include "server/service.h"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "server/documents.h"
#include "server/tensor_routes.h"
#include "server/text.h"

namespace infer::server {
namespace {

Response health_document(std::string_view name, bool is_so) {
  return {is_so ? 200 : 503, fmt::format("{{\"{}\":{}}}\n", name, is_so)};
}

/// The client's own name for a request, if it is fit for a header and a log.
std::string_view request_id(const Request& head) {
  const std::string_view id = head.header("x-request-id");
  const auto is_plain = [](char c) { return c > ' ' && c <= '~'; };
  return id.size() <= 128 && std::ranges::all_of(id, is_plain) ? id : "";
}

}  // namespace

Service::Service(const Parts& parts, int workers)
    : parts_(parts), pictures_(parts.settings, workers_, parts.metrics), workers_(workers) {}

std::optional<Response> Service::screen(const Request& head) {
  const RouteMatch match = match_route(head.path);
  if (match.needs_token && !parts_.token.admits(head.header("authorization"))) {
    Response response = refuse(head, {401, "unauthorized", "the bearer token is missing or wrong"});
    response.headers = {{"WWW-Authenticate", "Bearer"}};
    return response;
  }
  const bool is_post = match.method == "POST";
  if (match.route != Route::unknown && head.method != match.method &&
      (is_post || head.method != "HEAD")) {
    Response response =
        refuse(head, {405, "bad_request", fmt::format("this route takes {}", match.method)});
    response.headers = {{"Allow", is_post ? "POST" : "GET, HEAD"}};
    return response;
  }
  try {
    if (!is_post) return describe(match);
    if (auto response = refuse_if_full(head)) return response;
    const ServedModel& model = match.route == Route::infer ? find_model(match.model, match.version)
                                                           : picture_query(head, match.route).model;
    if (!model.is_ready()) throw Error(ErrorCode::device_unavailable, model.placement().reason);
    return std::nullopt;
  } catch (...) {
    return refuse(head, Refusal::current());
  }
}

void Service::handle(const Request& request, Reply reply) {
  // Slow uploads hold no place in the queue, so it may have filled since the screen.
  if (auto response = refuse_if_full(request)) return reply(std::move(*response));
  ++*queue_depth_;
  parts_.metrics.stage_seconds.record_time_since({"receive"}, request.began);
  const Reply leave_queue = [depth = queue_depth_, reply = std::move(reply)](Response response) {
    --*depth;
    reply(std::move(response));
  };
  workers_.submit([this, &request, leave_queue, queued = Clock::now()](int worker) {
    parts_.metrics.stage_seconds.record_time_since({"queue"}, queued);
    work_on(request, leave_queue, worker);
  });
}

void Service::work_on(const Request& request, const Reply& reply, int worker) {
  try {
    const RouteMatch match = match_route(request.path);
    if (match.route == Route::infer) {
      answer_tensors(request, find_model(match.model, match.version), parts_.settings.http.max_body,
                     reply, worker);
    } else {
      pictures_.answer(request, picture_query(request, match.route), reply, worker);
    }
  } catch (...) {
    reply(refusal_document(request, Refusal::current()));
  }
}

Response Service::refuse(const Request& head, const Refusal& refusal) {
  return refusal_document(head, refusal);
}

/// The log names the route's pattern, and nothing of the path, the query or the body.
void Service::finish(const Request& head, Response& response) {
  const RouteMatch match = match_route(head.path);
  const std::string_view id = request_id(head);
  if (response.status == 503) response.headers.emplace_back("Retry-After", "1");
  if (!id.empty()) response.headers.emplace_back("X-Request-Id", id);
  response.headers.emplace_back("X-Content-Type-Options", "nosniff");

  const std::string pattern(match.pattern);
  parts_.metrics.requests.record({pattern, std::to_string(response.status)});
  // Refusals are quick and come in floods, and would make an overloaded server look fast.
  if (response.status != 503)
    parts_.metrics.request_seconds.record_time_since({pattern}, head.began);

  const bool is_routine = match.method == "GET" && response.status == 200;
  if (!parts_.settings.log_requests || (is_routine && !parts_.settings.log_debug)) return;
  const std::chrono::duration<double, std::milli> time = Clock::now() - head.began;
  parts_.log.write(response.status >= 500 ? "warning" : "info", "request",
                   {{"route", match.pattern},
                    {"status", std::int64_t{response.status}},
                    {"bytes", std::ssize(head.body)},
                    {"ms", time.count()},
                    {"id", id}});
}

void Service::drain() {
  is_draining_ = true;
  parts_.log.write("info", "draining", {{"queue_depth", std::int64_t{*queue_depth_}}});
}

Response Service::describe(const RouteMatch& match) {
  const auto model = [&]() -> const ServedModel& { return find_model(match.model, match.version); };
  switch (match.route) {
    case Route::page: return page_document();
    case Route::openapi: return openapi_document();
    case Route::live: return health_document("live", true);
    case Route::ready: return health_document("ready", is_ready());
    case Route::status: return status_document(parts_.models, is_ready(), *queue_depth_);
    case Route::metrics: return metrics_document();
    case Route::server: return server_document();
    case Route::model: return model_document(model());
    case Route::model_ready: return health_document("ready", model().is_ready() && !is_draining_);
    case Route::model_config: return model_config_document(model());
    default: throw Refusal::not_found("there is no such route; /openapi.json lists them");
  }
}

Response Service::metrics_document() {
  Metrics& metrics = parts_.metrics;
  for (const ServedModel& model : parts_.models) {
    metrics.on_gpu.record({model.name()}, model.placement().device.starts_with("cuda") ? 1 : 0);
  }
  metrics.queue_depth.record({}, *queue_depth_);
  metrics.connections.record({}, static_cast<double>(parts_.http.connections()));
  metrics.dropped_log_lines.record({}, static_cast<double>(parts_.log.dropped_lines()));
  return {.body = metrics.text(), .content_type = "text/plain; version=0.0.4; charset=utf-8"};
}

ServedModel& Service::find_model(std::string_view name, std::string_view version) const {
  const auto found = std::ranges::find(parts_.models, name, &ServedModel::name);
  if (found == parts_.models.end()) {
    std::string names;
    for (const ServedModel& model : parts_.models) names += " " + model.name();
    throw Refusal::not_found("there is no such model; the server has:" + names);
  }
  if (!version.empty() && version != model_version) {
    throw Refusal::not_found(fmt::format("the model's only version is {}", model_version));
  }
  return *found;
}

PictureQuery Service::picture_query(const Request& head, Route route) const {
  const auto named = head.query.find("model");
  ServedModel& model =
      named != head.query.end() ? find_model(named->second, "") : parts_.models.front();
  std::ignore = model.classifier();
  if (route == Route::moderate && model.policy.rules.empty()) {
    throw Refusal::bad_request(
        fmt::format("model '{}' cannot moderate: {}", model.name(), no_policy_advice));
  }
  const auto asked = head.query.find("top");
  const auto top = asked != head.query.end() ? to_count(asked->second) : parts_.default_top;
  if (!top) throw Refusal::bad_request("top must be a count, or 0 for every class");
  return {model, route == Route::moderate ? &model.policy : nullptr, *top};
}

std::optional<Response> Service::refuse_if_full(const Request& head) const {
  if (*queue_depth_ < parts_.settings.max_queue) return std::nullopt;
  return refusal_document(head, Refusal::overloaded("the queue is full"));
}

bool Service::is_ready() const {
  return !is_draining_ && std::ranges::all_of(parts_.models, &ServedModel::is_ready);
}

}  // namespace infer::server
