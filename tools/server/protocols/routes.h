// The list of routes. openapi.json describes the same ones.
#pragma once

#include <string>
#include <string_view>

#include "server/protocols/dialect.h"

namespace infer::server {

enum class Endpoint {
  unknown,
  page,
  openapi,
  live,
  ready,
  status,
  metrics,
  classify,
  moderate,
  gate,
  misskey,
  misskey_health,
  openai,
  server,
  model,
  model_ready,
  model_config,
  infer,
};

struct RouteMatch {
  Endpoint route = Endpoint::unknown;
  /// The path with "{model}" in place of the name, so that it holds no text from the client.
  std::string_view pattern = "other";
  std::string_view method = "GET";
  bool needs_token = true;
  std::string_view model{};
  std::string_view version{};
};

/// The result points into `path`.
RouteMatch match_route(std::string_view path);

const Dialect& dialect_of(Endpoint route);

}  // namespace infer::server
