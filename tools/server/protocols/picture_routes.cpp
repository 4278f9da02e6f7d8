#include "server/protocols/picture_routes.h"

#include "server/http/inflate.h"
#include "server/protocols/uploads.h"

namespace infer::server {
namespace {

struct Unpacked {
  std::string inflated;  ///< What the uploads point into, if the body came compressed.
  std::vector<Upload> uploads;
};

template <typename Result>
Response response_for(std::span<ServedModel* const> models, std::span<const Upload> uploads,
                      const std::vector<Pictures::Decided<Result>>& answers) {
  Json results = Json::array();
  for (std::size_t i = 0; i < answers.size(); ++i) {
    Json item =
        result_json(uploads[i].name, answers[i].result, answers[i].model->predictor().setup().task);
    if (models.size() > 1) item.add({{"model", answers[i].model->name()}});
    results.push(item);
  }
  Json names = Json::array();
  for (const ServedModel* model : models) names.push(model->name());
  Json reply = models.size() > 1 ? Json{{"models", names}} : Json{{"model", models[0]->name()}};
  reply.add({{"results", results}});
  const std::optional<Error>& error = answers[0].result.error;
  return {answers.size() == 1 && error ? Refusal(*error).status() : 200,
          std::move(reply).text() + "\n"};
}

}  // namespace

void answer_pictures(const std::shared_ptr<Exchange>& exchange, const PictureQuery& query,
                     const Settings& settings, Pictures& pictures, Metrics& metrics) {
  const auto start = Clock::now();
  const auto body = std::make_shared<Unpacked>();
  body->uploads = find_uploads(plain_body(*exchange, settings.http.max_body, body->inflated),
                               exchange->request.header("content-type"), settings.max_pictures);
  metrics.time_stage("parse", start);

  const Pictures::Order order{query.models, body->uploads, query.top, exchange->is_abandoned};
  const auto done = [exchange, body, models = query.models](const auto& answers) {
    exchange->response = response_for(models, body->uploads, answers);
  };
  if (query.moderates) {
    pictures.moderate(order, done);
  } else {
    pictures.classify(order, done);
  }
}

}  // namespace infer::server
