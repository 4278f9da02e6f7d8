// The one list of a result's fields. The command and the server print this JSON, and the CSV rows,
// Python's dicts and the bulk job's columns are taken from it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "frontend/json.h"
#include "infer/moderator.h"

namespace infer::cli {

struct PlacedAnswer : Answer {
  Placement placement{};
};

/// The advice for a user who asks for verdicts from a model whose policy has no rules.
inline constexpr std::string_view no_policy_advice =
    "its labels have no default policy; name the unsafe ones with --unsafe or --policy";

/// The error's code as a result spells it. bad_argument becomes "bad_request", since for a picture
/// it can only mean a malformed request.
std::string_view code_of(const Error& error);

Json error_json(const Error& error);

Json result_json(std::string_view file, const PlacedAnswer& result, ModelTask task);
Json result_json(std::string_view file, const Moderation& result, const Moderator& moderator);

/// Adds the members of `identity` that could be read.
void add_identity(Json& json, const Identity& identity);

}  // namespace infer::cli
