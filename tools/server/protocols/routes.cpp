#include "server/protocols/routes.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace infer::server {
namespace {

constexpr bool open = false;

constexpr std::array routes{
    RouteMatch{Endpoint::page, "/", "GET", open},
    RouteMatch{Endpoint::openapi, "/openapi.json", "GET", open},
    RouteMatch{Endpoint::live, "/v2/health/live", "GET", open},
    RouteMatch{Endpoint::ready, "/v2/health/ready", "GET", open},
    RouteMatch{Endpoint::status, "/v1/status"},
    RouteMatch{Endpoint::metrics, "/metrics"},
    RouteMatch{Endpoint::classify, "/v1/classify", "POST"},
    RouteMatch{Endpoint::moderate, "/v1/moderate", "POST"},
    RouteMatch{Endpoint::gate, "/v1/gate", "POST"},
    RouteMatch{Endpoint::misskey, "/v1/detect-images", "POST"},
    RouteMatch{Endpoint::misskey_health, "/health", "GET", open},
    RouteMatch{Endpoint::openai, "/v1/moderations", "POST"},
    RouteMatch{Endpoint::server, "/v2"},
    RouteMatch{Endpoint::model, "/v2/models/{model}"},
    RouteMatch{Endpoint::model_ready, "/v2/models/{model}/ready"},
    RouteMatch{Endpoint::model_config, "/v2/models/{model}/config"},
    RouteMatch{Endpoint::infer, "/v2/models/{model}/infer", "POST"},
};

bool take_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

}  // namespace

RouteMatch match_route(std::string_view path) {
  std::string pattern(path);
  std::string_view model;
  std::string_view version;
  if (take_prefix(path, "/v2/models/")) {
    model = take_until(path, '/');
    if (take_prefix(path, "versions/")) version = take_until(path, '/');
    pattern = "/v2/models/{model}/" + std::string(path);
  }
  if (pattern.size() > 1 && pattern.ends_with('/')) pattern.pop_back();
  const auto* found = std::ranges::find(routes, pattern, &RouteMatch::pattern);
  RouteMatch match = found != routes.end() ? *found : RouteMatch{};
  match.model = model;
  match.version = version;
  return match;
}

const Dialect& dialect_of(Endpoint route) {
  switch (route) {
    case Endpoint::gate: return gate_dialect;
    case Endpoint::misskey: return misskey_dialect;
    case Endpoint::openai: return openai_dialect;
    default: return own_dialect;
  }
}

}  // namespace infer::server
