// The interface of Misskey's sensitive-detector, whose client applies thresholds of its own. It
// takes any failure as a safe picture, so what could not be scored is reported as sensitive.
#include "base/text.h"
#include "server/protocols/dialect.h"
#include "server/protocols/uploads.h"

namespace infer::server {
namespace {

Json failure(std::string_view code, std::string_view message) {
  return {{"success", false}, {"error", {{"code", code}, {"message", message}}}};
}

std::vector<Upload> read_misskey(std::string_view body, std::string_view content_type,
                                 std::size_t limit) {
  if (!lower_case(content_type).starts_with("multipart/form-data"))
    throw Refusal(415, "bad_request", "the body must be multipart/form-data");
  return find_uploads_in_any_form(body, content_type, limit);
}

/// nsfwjs's five classes. For any other model, and for a list, Porn stands for all that is unsafe.
Json predictions_of(const Moderation& result) {
  using Class = std::pair<std::string_view, float>;
  std::array<Class, 5> classes{{{"Drawing", 0},
                                {"Hentai", 0},
                                {"Neutral", 1 - unsafe_score(result)},
                                {"Porn", unsafe_score(result)},
                                {"Sexy", 0}}};
  std::array own = classes;
  std::size_t found = 0;
  for (const Prediction& p : result.predictions) {
    for (auto& [name, score] : own) {
      if (lower_case(p.label) != lower_case(name) && lower_case(p.label) != lower_case(name) + "s")
        continue;
      score = p.score;
      ++found;
    }
  }
  if (found == own.size()) classes = own;
  std::ranges::stable_sort(classes, std::greater{}, &Class::second);
  Json predictions = Json::array();
  for (const auto& [name, score] : classes)
    predictions.push({{"className", name}, {"probability", score}});
  return predictions;
}

/// Misskey ignores the "error", which is for people.
Json unscored_item(const Json& error) {
  return {{"success", true},
          {"predictions", predictions_of({.verdict = Verdict::block})},
          {"error", error}};
}

Response reply_with(const Json& items) {
  return {.body = Json{{"success", true}, {"result", {{"results", items}}}}.text() + "\n"};
}

Response write_misskey(const Verdicts& verdicts) {
  Json items = Json::array();
  for (const Moderation& result : verdicts.results) {
    items.push(result.error ? unscored_item(error_json(*result.error))
                            : Json{{"success", true}, {"predictions", predictions_of(result)}});
  }
  return reply_with(items);
}

/// Misskey needs an item for each picture, and ignores extra items. By default it sends four
/// pictures.
Response write_unscored(const Request& request, const Refusal& refusal) {
  constexpr std::size_t if_unread = 64;
  constexpr std::size_t most = 1000;
  std::size_t count = if_unread;
  try {
    count = read_misskey(request.body, request.header("content-type"), most).size();
  } catch (const Refusal&) {  // NOLINT(bugprone-empty-catch): the body has not been kept.
  }
  Json items = Json::array();
  for (std::size_t i = 0; i < count; ++i)
    items.push(unscored_item({{"code", refusal.code()}, {"message", refusal.what()}}));
  Response response = reply_with(items);
  response.accounts = {{{"error", std::string(refusal.code())}}};
  response.unscored_status = refusal.status();
  return response;
}

Json word_misskey(const Refusal& refusal) {
  return failure(refusal.status() == 401   ? "AUTHENTICATION_REQUIRED"
                 : refusal.status() == 415 ? "UNSUPPORTED_MEDIA_TYPE"
                                           : "INVALID_REQUEST",
                 refusal.what());
}

}  // namespace

constinit const Dialect misskey_dialect{read_misskey, write_misskey, word_misskey, write_unscored};

}  // namespace infer::server
