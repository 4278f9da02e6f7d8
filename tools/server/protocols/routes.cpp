#include "server/protocols/routes.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace infer::server {
namespace {

constexpr bool open = false;

constexpr std::array routes{
    RouteMatch{Route::page, "/", "GET", open},
    RouteMatch{Route::openapi, "/openapi.json", "GET", open},
    RouteMatch{Route::live, "/v2/health/live", "GET", open},
    RouteMatch{Route::ready, "/v2/health/ready", "GET", open},
    RouteMatch{Route::status, "/v1/status"},
    RouteMatch{Route::metrics, "/metrics"},
    RouteMatch{Route::classify, "/v1/classify", "POST"},
    RouteMatch{Route::moderate, "/v1/moderate", "POST"},
    RouteMatch{Route::gate, "/v1/gate", "POST"},
    RouteMatch{Route::misskey, "/v1/detect-images", "POST"},
    RouteMatch{Route::misskey_health, "/health", "GET", open},
    RouteMatch{Route::openai, "/v1/moderations", "POST"},
    RouteMatch{Route::server, "/v2"},
    RouteMatch{Route::model, "/v2/models/{model}"},
    RouteMatch{Route::model_ready, "/v2/models/{model}/ready"},
    RouteMatch{Route::model_config, "/v2/models/{model}/config"},
    RouteMatch{Route::infer, "/v2/models/{model}/infer", "POST"},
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

const Dialect& dialect_of(Route route) {
  switch (route) {
    case Route::gate: return gate_dialect;
    case Route::misskey: return misskey_dialect;
    case Route::openai: return openai_dialect;
    default: return own_dialect;
  }
}

}  // namespace infer::server
