#include "frontend/json.h"

namespace infer::cli {

std::string to_text(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

void add_placement(Json& json, const Placement& placement) {
  json["device"] = placement.device;
  if (!placement.reason.empty()) json["fallback_reason"] = placement.reason;
}

}  // namespace infer::cli
