#include "server/policy_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "server/json.h"
#include "server/text.h"

namespace infer::server {
namespace {

using nlohmann::json;

void require(bool condition, const std::string& message) {
  if (!condition) throw std::invalid_argument(message);
}

json parse(const std::string& text) {
  std::vector<std::set<std::string>> open_objects;
  const auto check_keys = [&](int depth, json::parse_event_t event, const json& value) {
    require(depth < 8, "it nests too deeply to be a policy");
    if (event == json::parse_event_t::object_start) open_objects.emplace_back();
    if (event == json::parse_event_t::object_end) open_objects.pop_back();
    if (event == json::parse_event_t::key) {
      require(open_objects.back().insert(value.get<std::string>()).second,
              value.dump() + " is given twice");
    }
    return true;
  };
  try {
    return json::parse(text, check_keys, true, /*ignore_comments=*/true);
  } catch (const json::exception& error) {
    throw std::invalid_argument(describe(error));
  }
}

void expect_keys(const json& object, const std::string& what, const std::set<std::string>& known) {
  require(object.is_object(), what + " must be a JSON object");
  for (const auto& member : object.items()) {
    require(known.contains(member.key()),
            fmt::format("{} has an unknown key, \"{}\"; the keys are {}", what, member.key(),
                        fmt::join(known, ", ")));
  }
}

std::optional<float> threshold(const json& value, const std::string& what) {
  if (value.is_null()) return std::nullopt;
  require(value.is_number() && value >= 0 && value <= 1,
          fmt::format("{} must be a number from 0 to 1, not {}", what, value.dump()));
  return value.get<float>();
}

Rule read_rule(json& item, const std::string& what) {
  expect_keys(item, what, {"name", "labels", "review", "block"});
  const json& labels = item["labels"];
  require(labels.is_array() && !labels.empty() && std::ranges::all_of(labels, &json::is_string),
          what + " needs \"labels\", a list of names");
  Rule rule{.labels = labels.get<std::vector<std::string>>(),
            .review = threshold(item["review"], "\"review\" of " + what),
            .block = threshold(item["block"], "\"block\" of " + what)};
  require(rule.review || rule.block, what + R"( needs a "review" or a "block" threshold)");
  const json& name = item["name"];
  const bool is_word = name.is_string() && !name.get<std::string>().empty();
  require(name.is_null() || (is_word && name != Policy::error_rule),
          fmt::format("{} cannot be named {}", what, name.dump()));
  rule.name =
      name.is_null() ? fmt::format("{}", fmt::join(rule.labels, "+")) : name.get<std::string>();
  return rule;
}

Policy read_policy(json file) {
  require(file.contains("version"), R"(a policy is a JSON object with "version": 1)");
  require(file["version"] == 1,
          fmt::format("its version is {}, but this infer reads version 1", file["version"].dump()));
  expect_keys(file, "the policy", {"version", "rules", "on_error", "frames"});

  Policy policy;
  if (file.contains("on_error")) {
    const json& verdict = file["on_error"];
    require(verdict == "review" || verdict == "block",
            R"("on_error" must be "review" or "block", not )" + verdict.dump());
    policy.on_error = verdict == "block" ? Verdict::block : Verdict::review;
  }
  if (file.contains("frames")) {
    const json& frames = file["frames"];
    require(frames.is_number() && frames >= 0 && frames <= 1'000'000 && frames == frames.get<int>(),
            R"("frames" must be a count, or 0 for all, not )" + frames.dump());
    policy.frames = frames.get<int>();
  }
  if (!file.contains("rules")) return policy;
  require(file["rules"].is_array() && !file["rules"].empty(),
          R"("rules" must be a list of at least one rule)");
  std::set<std::string> names;
  for (json& item : file["rules"]) {
    policy.rules.push_back(read_rule(item, fmt::format("rule {}", policy.rules.size() + 1)));
    const std::string& name = policy.rules.back().name;
    require(names.insert(name).second, fmt::format("two rules are named \"{}\"", name));
  }
  return policy;
}

}  // namespace

Policy read_policy_file(const std::filesystem::path& path) {
  try {
    return read_policy(parse(read_text_file(path)));
  } catch (const std::invalid_argument& error) {
    throw Error(ErrorCode::bad_config, fmt::format("{}: {}", path.string(), error.what()));
  }
}

}  // namespace infer::server
