#include "moderation/policy_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/json.h"
#include "moderation/rules.h"
#include "options/names.h"

namespace infer {
namespace {

void require(bool condition, const std::string& message) {
  if (!condition) throw Error(ErrorCode::bad_config, message);
}

void expect_keys(const Json& object, const std::string& what, const std::set<std::string>& known) {
  require(object.is_object(), what + " must be a JSON object");
  for (const auto& item : object.items()) {
    require(known.contains(item.key()),
            fmt::format("{} has an unknown key, \"{}\"; the keys are {}", what, item.key(),
                        fmt::join(known, ", ")));
  }
}

std::optional<float> threshold(const Json& value, const std::string& what) {
  if (value.is_null()) return std::nullopt;
  require(value.is_number() && value >= 0 && value <= 1,
          fmt::format("{} must be a number from 0 to 1, not {}", what, value.dump()));
  return value.get<float>();
}

Rule read_rule(Json& item, const std::string& what, bool is_version_1) {
  std::set<std::string> keys{"name", "labels", "review", "block"};
  if (!is_version_1) keys.insert("combine");
  expect_keys(item, what, keys);
  const Json& word = item["combine"];
  const auto combine =
      word.is_string() ? options::named<Rule::Combine>(word.get<std::string>()) : std::nullopt;
  require(combine || word.is_null(),
          fmt::format(R"("combine" of {} must be "sum" or "max", not {})", what, word.dump()));
  const Json& name = item["name"];
  require(name.is_null() || (name.is_string() && !name.get<std::string>().empty()),
          fmt::format("{} cannot be named {}", what, name.dump()));
  const Json& labels = item["labels"];
  const bool has_labels = labels.is_array() && std::ranges::all_of(labels, &Json::is_string);
  return {name.is_null() ? "" : name.get<std::string>(),
          has_labels ? labels.get<std::vector<std::string>>() : std::vector<std::string>{},
          threshold(item["review"], "\"review\" of " + what),
          threshold(item["block"], "\"block\" of " + what),
          is_version_1 ? Rule::Combine::sum : combine};
}

}  // namespace

Policy parse_policy(std::string_view text) {
  Json file = parse_json(text, RepeatedKeys::refused);
  require(file.contains("version"), R"(a policy is a JSON object with "version": 1 or 2)");
  require(file["version"] == 1 || file["version"] == 2,
          fmt::format("its version is {}, but this infer reads 1 and 2", file["version"].dump()));
  expect_keys(file, "the policy", {"version", "rules", "on_error", "frames"});

  Policy policy;
  if (file.contains("on_error")) {
    const Json& verdict = file["on_error"];
    require(verdict == "review" || verdict == "block",
            R"("on_error" must be "review" or "block", not )" + verdict.dump());
    policy.on_error = verdict == "block" ? Verdict::block : Verdict::review;
  }
  if (file.contains("frames")) {
    const Json& frames = file["frames"];
    require(frames.is_number() && frames >= 0 && frames <= 1'000'000 && frames == frames.get<int>(),
            R"("frames" must be a count, or 0 for all, not )" + frames.dump());
    policy.frames = frames.get<int>();
  }
  if (!file.contains("rules")) return policy;
  require(file["rules"].is_array() && !file["rules"].empty(),
          R"("rules" must be a list of at least one rule)");
  for (Json& item : file["rules"]) {
    policy.rules.push_back(
        read_rule(item, fmt::format("rule {}", policy.rules.size() + 1), file["version"] == 1));
  }
  complete_rules(policy.rules);
  return policy;
}

}  // namespace infer
