// The policy file, as docs/moderation.md describes it. An unknown or repeated key is a fault: to
// skip it could silently weaken the policy.
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/json.h"
#include "base/text.h"
#include "options/names.h"
#include "pictures/moderation/rules.h"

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

int count(const Json& value, const std::string& what) {
  require(value.is_number() && value >= 0 && value <= 1'000'000 && value == value.get<int>(),
          what + ", not " + value.dump());
  return value.get<int>();
}

std::string name_in(const Json& value, const std::string& what) {
  require(value.is_null() || (value.is_string() && !value.get<std::string>().empty()),
          fmt::format("{} cannot be named {}", what, value.dump()));
  return value.is_null() ? "" : value.get<std::string>();
}

/// Empty unless `list` is an array of names and numbers.
std::vector<std::string> labels_in(const Json& list) {
  std::vector<std::string> labels;
  for (const Json& label : list) {
    if (!list.is_array() || !(label.is_string() || label.is_number_unsigned())) return {};
    labels.push_back(label.is_string() ? label.get<std::string>()
                                       : fmt::format("#{}", label.dump()));
  }
  return labels;
}

Rule read_rule(Json& item, const std::string& what, bool is_version_1) {
  std::set<std::string> keys{"name", "labels", "review", "block"};
  if (!is_version_1) keys.insert({"combine", "confirms", "max_size", "min_size", "model"});
  expect_keys(item, what, keys);
  const Json& word = item["combine"];
  const auto combine =
      word.is_string() ? options::named<Rule::Combine>(word.get<std::string>()) : std::nullopt;
  require(combine || word.is_null(),
          fmt::format(R"("combine" of {} must be "sum" or "max", not {})", what, word.dump()));
  const auto size = [&](const char* key) {
    return item[key].is_null()
               ? 0
               : count(item[key],
                       fmt::format(R"("{}" of {} must be a count of pixels)", key, what));
  };
  return {.name = name_in(item["name"], what),
          .labels = labels_in(item["labels"]),
          .review = threshold(item["review"], "\"review\" of " + what),
          .block = threshold(item["block"], "\"block\" of " + what),
          .combine = is_version_1 ? Rule::Combine::sum : combine,
          .model = name_in(item["model"], "the model of " + what),
          .confirms = name_in(item["confirms"], "what " + what + " confirms"),
          .min_size = size("min_size"),
          .max_size = size("max_size")};
}

std::string dumped(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

/// By hand, since nlohmann would print a float with the digits of a double.
std::string rule_json(const Rule& rule, bool is_version_1) {
  std::string text =
      fmt::format(R"({{"name":{},"labels":{})", dumped(Json(rule.name)), dumped(rule.labels));
  const auto add = [&](const char* key, const auto& value) {
    text += fmt::format(R"(,"{}":{})", key, value);
  };
  if (rule.review) add("review", *rule.review);
  if (rule.block) add("block", *rule.block);
  if (rule.combine && !is_version_1) add("combine", dumped(Json(options::name_of(*rule.combine))));
  if (!rule.model.empty()) add("model", dumped(Json(rule.model)));
  if (!rule.confirms.empty()) add("confirms", dumped(Json(rule.confirms)));
  if (rule.min_size > 0) add("min_size", rule.min_size);
  if (rule.max_size > 0) add("max_size", rule.max_size);
  return text + "}";
}

Policy read_policy(std::string_view text) {
  Json file = parse_json(text, RepeatedKeys::refused);
  require(file.contains("version"), R"(a policy is a JSON object with "version": 1 or 2)");
  if (file["version"] == "1" || file["version"] == "2")
    file["version"] = file["version"] == "1" ? 1 : 2;
  require(file["version"] == 1 || file["version"] == 2,
          fmt::format("its version is {}, but this infer reads 1 and 2", file["version"].dump()));
  std::set<std::string> keys{"version", "rules", "on_error", "frames"};
  if (file["version"] == 2) keys.insert("turns");
  expect_keys(file, "the policy", keys);

  Policy policy{.turns = field<bool>(file, "turns").value_or(false)};
  if (file.contains("on_error")) {
    Json& verdict = file["on_error"];
    if (verdict.is_string()) verdict = lower_case(verdict.get<std::string>());
    require(verdict == "review" || verdict == "block",
            R"("on_error" must be "review" or "block", not )" + verdict.dump());
    policy.on_error = verdict == "block" ? Verdict::block : Verdict::review;
  }
  if (file.contains("frames"))
    policy.frames = count(file["frames"], R"("frames" must be a count, or 0 for all)");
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

}  // namespace

Policy parse_policy(std::string_view text) {
  return guarded([&] { return read_policy(text); });
}

/// Writes the lowest version of the format that can express the policy.
std::string to_json(const Policy& policy) {
  return guarded([&] {
    const bool is_version_1 =
        !policy.turns && std::ranges::all_of(policy.rules, [](const Rule& rule) {
          return rule == Rule{rule.name, rule.labels, rule.review, rule.block, Rule::Combine::sum};
        });
    std::vector<std::string> rules;
    rules.reserve(policy.rules.size());
    for (const Rule& rule : policy.rules) rules.push_back(rule_json(rule, is_version_1));
    return fmt::format(R"({{"version":{},{}"on_error":"{}","frames":{}{}}})", is_version_1 ? 1 : 2,
                       rules.empty() ? "" : fmt::format(R"("rules":[{}],)", fmt::join(rules, ",")),
                       to_string(policy.on_error.value_or(Policy::default_on_error)),
                       policy.frames.value_or(Policy::default_frames),
                       policy.turns ? R"(,"turns":true)" : "");
  });
}

}  // namespace infer
