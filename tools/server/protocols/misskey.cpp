// The interface of Misskey's sensitive-detector, whose client applies thresholds of its own.
#include <map>

#include "base/text.h"
#include "server/protocols/dialect.h"
#include "server/protocols/uploads.h"

namespace infer::server {
namespace {

Json failure(std::string_view code, std::string_view message) {
  return {{"success", false}, {"error", {{"code", code}, {"message", message}}}};
}

std::vector<Upload> read(std::string_view body, std::string_view content_type, std::size_t limit) {
  if (!lower_case(content_type).starts_with("multipart/form-data"))
    throw Refusal(415, "bad_request", "the body must be multipart/form-data");
  return find_uploads(body, content_type, limit);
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

Json item_for(const Moderation& result) {
  if (!result.error) return {{"success", true}, {"predictions", predictions_of(result)}};
  const int status = Refusal(*result.error).status();
  return failure(status < 500    ? "IMAGE_DECODE_FAILED"
                 : status == 503 ? "MODEL_UNAVAILABLE"
                                 : "DETECTION_FAILED",
                 result.error->what());
}

Response write(const Verdicts& verdicts) {
  Json items = Json::array();
  for (const Moderation& result : verdicts.results) items.push(item_for(result));
  return {.body = Json{{"success", true}, {"result", {{"results", items}}}}.text() + "\n"};
}

Json word(const Refusal& refusal) {
  const std::map<int, std::string_view> codes{{401, "AUTHENTICATION_REQUIRED"},
                                              {413, "REQUEST_TOO_LARGE"},
                                              {415, "UNSUPPORTED_MEDIA_TYPE"},
                                              {503, "MODEL_UNAVAILABLE"}};
  const int status = refusal.status();
  return failure(codes.contains(status) ? codes.at(status)
                 : status < 500         ? "INVALID_REQUEST"
                                        : "DETECTION_FAILED",
                 refusal.what());
}

}  // namespace

constinit const Dialect misskey_dialect{read, write, word};

}  // namespace infer::server
