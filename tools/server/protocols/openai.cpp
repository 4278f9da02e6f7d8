// OpenAI's moderations, for pictures alone. Its callers take whatever is not flagged as safe, so
// what cannot be judged is refused.
#include <fmt/core.h>

#include "server/protocols/dialect.h"
#include "server/protocols/json_body.h"
#include "server/protocols/uploads.h"

namespace infer::server {
namespace {

constexpr std::string_view judged_category = "sexual";
constexpr std::string_view categories[] = {
    "harassment",       "harassment/threatening", "hate",          "hate/threatening",
    "illicit",          "illicit/violent",        "self-harm",     "self-harm/instructions",
    "self-harm/intent", judged_category,          "sexual/minors", "violence",
    "violence/graphic"};

std::string* text_in(nlohmann::json& object, const char* key) {
  return object.contains(key) ? object[key].get_ptr<std::string*>() : nullptr;
}

std::vector<Upload> read_openai(std::string_view body, std::string_view /*content_type*/,
                                std::size_t limit) {
  JsonBody parsed(body, 10'000 + 32 * limit);
  const auto refuse_text = [] {
    throw Refusal::bad_request(
        R"(this server judges only pictures, and no text: "input" must be a list of {"type":"image_url","image_url":{"url":"data:..."}})");
  };
  if (!parsed.root.contains("input") || !parsed.root["input"].is_array() ||
      parsed.root["input"].empty())
    refuse_text();
  std::vector<Upload> uploads;
  for (nlohmann::json& part : parsed.root["input"]) {
    const std::string* type = text_in(part, "type");
    std::string* url =
        type != nullptr && *type == "image_url" ? text_in(part["image_url"], "url") : nullptr;
    if (url == nullptr || part.contains("text")) refuse_text();
    if (uploads.size() == limit)
      throw Refusal::too_large(fmt::format("the request is past the limit of {} pictures", limit));
    uploads.push_back({.decoded = from_base64(std::move(*url))});
  }
  return uploads;
}

Json word_openai(const Refusal& refusal) {
  return {{"error",
           {{"message", refusal.what()},
            {"type", refusal.status() < 500 ? "invalid_request_error" : "server_error"},
            {"param", Json()},
            {"code", refusal.code()}}}};
}

/// All the pictures of one request share one result.
Response write_openai(const Verdicts& verdicts) {
  float score = 0;
  for (const Moderation& result : verdicts.results) {
    score = std::max(score, unsafe_score(result));
    if (!result.error) continue;
    const Refusal refusal(*result.error);
    return {refusal.status() < 500 ? 400 : refusal.status(), word_openai(refusal).text() + "\n"};
  }
  const Moderation& gravest = verdicts.gravest();
  const bool is_flagged = gravest.verdict != Verdict::allow;
  Json flags = Json::object();
  Json scores = Json::object();
  Json types = Json::object();
  for (const std::string_view category : categories) {
    const bool is_judged = category == judged_category;
    flags.add({{category, is_judged && is_flagged}});
    scores.add({{category, is_judged ? score : 0}});
    types.add({{category, std::vector<std::string_view>(is_judged ? 1 : 0, "image")}});
  }
  const Json result{{"flagged", is_flagged},
                    {"categories", flags},
                    {"category_scores", scores},
                    {"category_applied_input_types", types},
                    {"verdict", to_string(gravest.verdict)}};
  return {.body = Json{{"id", "modr-" + gravest.identity.sha256.substr(0, 32)},
                       {"model", verdicts.filter.models[gravest.model]->name()},
                       {"results", std::vector{result}}}
                      .text() +
                  "\n"};
}

}  // namespace

constinit const Dialect openai_dialect{read_openai, write_openai, word_openai};

}  // namespace infer::server
