#include "server/protocols/router.h"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "base/text.h"
#include "server/protocols/documents.h"
#include "server/protocols/tensor_routes.h"

namespace infer::server {
namespace {

Response health_document(std::string_view name, bool is_so, Json fields = Json::object()) {
  fields.add({{name, is_so}});
  return {is_so ? 200 : 503, fields.text() + "\n"};
}

/// The client's X-Request-Id, if it is safe to put in a header and a log.
std::string_view request_id(const Request& head) {
  const std::string_view id = head.header("x-request-id");
  const auto is_plain = [](char c) { return c > ' ' && c <= '~'; };
  return id.size() <= 128 && std::ranges::all_of(id, is_plain) ? id : "";
}

/// Refuses unknown and repeated parameters. Ignoring one would answer a different question from the
/// one asked.
void check_parameters(const Request& head, const std::vector<std::string_view>& known) {
  for (const auto& [name, value] : head.query) {
    if (std::ranges::count(known, name) == 0) {
      throw Refusal::bad_request(
          fmt::format("unknown parameter '{:.100}': this route takes {}", name,
                      known.empty() ? "none" : fmt::to_string(fmt::join(known, " and "))));
    }
    if (head.query.count(name) > 1) {
      throw Refusal::bad_request(fmt::format("the parameter '{}' is given twice", name));
    }
  }
}

ServedModel& find_model(const Lineup& lineup, std::string_view name, std::string_view version) {
  const auto found = std::ranges::find(lineup.models(), name, &ServedModel::name);
  if (found == lineup.models().end()) {
    std::string names;
    for (const auto& model : lineup.models()) names += " " + model->name();
    throw Refusal::not_found("there is no such model; the server has:" + names);
  }
  if (!version.empty() && version != model_version) {
    throw Refusal::not_found(fmt::format("the model's only version is {}", model_version));
  }
  return **found;
}

const std::string* parameter(const Request& head, const std::string& name) {
  const auto found = head.query.find(name);
  return found != head.query.end() ? &found->second : nullptr;
}

/// A null `model` means all models.
const Lineup::Filter& find_filter(const Lineup& lineup, const std::string* named_policy,
                                  const ServedModel* model) {
  const std::string policy =
      named_policy != nullptr ? *named_policy : std::string(Lineup::default_policy);
  if (std::ranges::count(lineup.policies(), policy) == 0) {
    throw Refusal::not_found(fmt::format("there is no such policy; the server has: {}",
                                         fmt::join(lineup.policies(), " ")));
  }
  if (const Lineup::Filter* filter = lineup.filter(policy, model)) return *filter;
  if (model == nullptr) model = lineup.models()[0].get();
  std::ignore = model->predictor();
  throw Refusal::bad_request(
      fmt::format("model '{}' cannot moderate: {}", model->name(), no_policy_advice));
}

}  // namespace

bool Router::is_admitted(const Request& head, const RouteMatch& match) const {
  const std::shared_ptr<const Token> token = parts_.token.get();
  const std::string* in_url = match.route == Endpoint::gate ? parameter(head, "token") : nullptr;
  return !match.needs_token || token->admits(head.header("authorization")) ||
         (in_url != nullptr && token->is(*in_url));
}

/// Misskey and pict-rs never retry, so their requests wait. The gate's clients have time-outs of
/// their own.
std::optional<Clock::duration> Router::patience(const Request& head) const {
  switch (match_route(head.path).route) {
    case Endpoint::misskey: return parts_.settings.misskey_timeout;
    case Endpoint::gate: return std::chrono::hours(24);
    default: return std::nullopt;
  }
}

std::optional<Response> Router::screen(const Request& head) {
  const RouteMatch match = match_route(head.path);
  if (!is_admitted(head, match)) {
    Response response = refuse(head, {401, "unauthorized", "the bearer token is missing or wrong"});
    response.headers = {{"WWW-Authenticate", "Bearer"}};
    return response;
  }
  const bool is_post = match.method == "POST";
  if (match.route != Endpoint::unknown && head.method != match.method &&
      (is_post || head.method != "HEAD")) {
    Response response =
        refuse(head, {405, "bad_request", fmt::format("this route takes {}", match.method)});
    response.headers = {{"Allow", is_post ? "POST" : "GET, HEAD"}};
    return response;
  }
  try {
    if (!is_post) return describe(match);
    check_queue(head, parts_.http.load().queue_depth);
    const std::shared_ptr<const Lineup> lineup = parts_.service.lineup();
    const std::vector models = match.route == Endpoint::infer
                                   ? std::vector{&find_model(*lineup, match.model, match.version)}
                                   : picture_query(head, match.route, lineup).models;
    if (match.route == Endpoint::infer) check_parameters(head, {});
    for (const ServedModel* model : models) {
      if (!model->is_ready()) throw Error(ErrorCode::device_unavailable, model->placement().reason);
    }
    return std::nullopt;
  } catch (...) {
    return refuse(head, Refusal::current());
  }
}

void Router::handle(std::shared_ptr<Exchange> exchange) {
  try {
    // Slow uploads hold no place in the queue, so it may have filled since the screen.
    check_queue(exchange->request, parts_.http.load().queue_depth - 1);
    parts_.metrics.time_stage("receive", exchange->request.began);
    parts_.service.enter(exchange.get(), [this, exchange] { work_on(exchange); });
  } catch (...) {
    exchange->response = refuse(exchange->request, Refusal::current());
  }
}

void Router::work_on(const std::shared_ptr<Exchange>& exchange) {
  if (exchange->is_abandoned) return;
  const Request& request = exchange->request;
  try {
    const RouteMatch match = match_route(request.path);
    const std::shared_ptr<const Lineup> lineup = parts_.service.lineup();
    if (match.route == Endpoint::infer) {
      answer_tensors(exchange, lineup, find_model(*lineup, match.model, match.version),
                     parts_.settings.http);
    } else {
      answer_pictures(exchange, picture_query(request, match.route, lineup), parts_.settings,
                      parts_.service.pictures(), parts_.metrics);
    }
  } catch (...) {
    exchange->response = refuse(request, Refusal::current());
  }
}

Response Router::refuse(const Request& head, const Refusal& refusal) {
  return refusal_document(head, refusal);
}

/// The log names the route's pattern, and nothing of the path, the query or the body.
void Router::finish(const Request& head, Response& response) {
  const RouteMatch match = match_route(head.path);
  std::string id(request_id(head));
  if (id.empty()) id = fmt::format("{:016x}{:016x}", ids_(), ids_());
  if (response.status == 503) response.headers.emplace_back("Retry-After", "1");
  response.headers.emplace_back("X-Request-Id", id);
  response.headers.emplace_back("X-Content-Type-Options", "nosniff");

  const std::string pattern(match.pattern);
  const int outcome = response.unscored_status.value_or(response.status);
  const std::string status = std::to_string(outcome);
  parts_.metrics.requests.Add({{"route", pattern}, {"status", status}}).Increment();
  // Refusals are quick and come in floods, and would make an overloaded server look fast.
  if (outcome != 503) parts_.metrics.time_request(pattern, head.began);

  const bool is_routine = match.method == "GET" && response.status == 200;
  if (parts_.settings.quiet || (is_routine && !parts_.settings.verbose)) return;
  log_request(head, response, match.pattern, id);
}

/// The request's log line describes its worst picture. If there are several pictures, each gets a
/// line of its own too.
void Router::log_request(const Request& head, const Response& response, std::string_view pattern,
                         std::string_view id) {
  const std::chrono::duration<double, std::milli> time = Clock::now() - head.began;
  std::vector<Log::Field> fields{{"route", pattern},
                                 {"status", std::int64_t{response.status}},
                                 {"bytes", std::ssize(head.body)},
                                 {"ms", time.count()},
                                 {"id", id}};
  for (const auto& account : response.accounts) {
    std::vector<Log::Field> own{{"id", id}};
    for (const auto& [name, text] : account) own.emplace_back(name, Log::JsonText{text});
    if (&account == response.accounts.data())
      fields.insert(fields.end(), own.begin() + 1, own.end());
    if (response.accounts.size() > 1) parts_.log.write("info", "picture", own);
  }
  parts_.log.write(response.status >= 500 || response.unscored_status ? "warning" : "info",
                   "request", fields);
}

void Router::drain() {
  is_draining_ = true;
  parts_.log.write("info", "draining",
                   {{"queue_depth", std::int64_t{parts_.http.load().queue_depth}}});
}

Response Router::describe(const RouteMatch& match) {
  const std::shared_ptr<const Lineup> lineup = parts_.service.lineup();
  const auto model = [&]() -> const ServedModel& {
    return find_model(*lineup, match.model, match.version);
  };
  switch (match.route) {
    case Endpoint::page: return page_document();
    case Endpoint::openapi: return openapi_document();
    case Endpoint::live: return health_document("live", true);
    case Endpoint::ready: return health_document("ready", is_ready());
    case Endpoint::misskey_health:
      return {is_ready() ? 200 : 503,
              Json{{"status", is_ready() ? "ok" : "unavailable"}}.text() + "\n"};
    case Endpoint::status:
      return status_document(parts_.service, is_ready(), parts_.http.load().queue_depth);
    case Endpoint::metrics: return metrics_document();
    case Endpoint::server: return server_document();
    case Endpoint::model: return model_document(model());
    case Endpoint::model_ready:
      return health_document("ready",
                             model().is_ready() && parts_.service.is_moving() && !is_draining_,
                             {{"name", model().name()}});
    case Endpoint::model_config: return model_config_document(model());
    default: throw Refusal::not_found("there is no such route; /openapi.json lists them");
  }
}

Response Router::metrics_document() {
  Metrics& metrics = parts_.metrics;
  for (const auto lineup = parts_.service.lineup(); const auto& model : lineup->models()) {
    metrics.on_gpu.Add({{"model", model->name()}})
        .Set(model->placement().device.starts_with("cuda") ? 1 : 0);
  }
  const Load load = parts_.http.load();
  metrics.queue_depth.Add({}).Set(load.queue_depth);
  metrics.connections.Add({}).Set(static_cast<double>(load.connections));
  prometheus::Counter& shed = metrics.shed.Add({});
  shed.Increment(static_cast<double>(load.shed) - shed.Value());
  metrics.dropped_log_lines.Add({}).Set(static_cast<double>(parts_.log.dropped_lines()));
  return {.body = metrics.text(), .content_type = "text/plain; version=0.0.4; charset=utf-8"};
}

PictureQuery Router::picture_query(const Request& head, Endpoint route,
                                   const std::shared_ptr<const Lineup>& lineup) const {
  const Dialect& dialect = dialect_of(route);
  const bool shows_results = &dialect == &own_dialect || route == Endpoint::gate;
  std::vector<std::string_view> known{"model"};
  if (shows_results) known.emplace_back("top");
  if (route != Endpoint::classify) known.emplace_back("policy");
  if (route == Endpoint::gate) known.emplace_back("token");
  check_parameters(head, known);
  const std::string* named = parameter(head, "model");
  ServedModel* model = named != nullptr ? &find_model(*lineup, *named, "") : nullptr;
  const std::string* asked = parameter(head, "top");
  const std::optional<std::size_t> top = asked != nullptr ? to_count(*asked)
                                         : shows_results  ? parts_.settings.classifier.top
                                                          : 0;
  if (!top) throw Refusal::bad_request("top must be a count, or 0 for every class");
  if (route != Endpoint::classify) {
    const Lineup::Filter& filter = find_filter(*lineup, parameter(head, "policy"), model);
    return {lineup, filter.models, &filter, &dialect, *top};
  }
  if (model == nullptr) model = lineup->models()[0].get();
  std::ignore = model->predictor();
  return {lineup, {model}, nullptr, &dialect, *top};
}

void Router::check_queue(const Request& head, int others) const {
  if (others >= parts_.settings.max_queue && !patience(head))
    throw Refusal::overloaded("the queue is full");
}

bool Router::is_ready() const { return !is_draining_ && parts_.service.is_ready(); }

}  // namespace infer::server
