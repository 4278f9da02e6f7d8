#include "server/protocols/picture_routes.h"

#include "server/http/inflate.h"
#include "server/protocols/uploads.h"

namespace infer::server {
namespace {

struct Unpacked {
  std::string inflated;  ///< What the uploads point into, if the body came compressed.
  std::vector<Upload> uploads;
};

/// `describe(name, result)` gives each item.
template <typename Result, typename Describe>
Response response_for(std::span<ServedModel* const> models, std::span<const Upload> uploads,
                      std::span<const Result> results, const Describe& describe) {
  Json items = Json::array();
  for (std::size_t i = 0; i < results.size(); ++i)
    items.push(describe(uploads[i].name, results[i]));
  Json names = Json::array();
  for (const ServedModel* model : models) names.push(model->name());
  Json reply = models.size() > 1 ? Json{{"models", names}} : Json{{"model", models[0]->name()}};
  reply.add({{"results", items}});
  const std::optional<Error>& error = results[0].error;
  return {results.size() == 1 && error ? Refusal(*error).status() : 200,
          std::move(reply).text() + "\n"};
}

Response write(const Verdicts& verdicts) {
  return response_for(verdicts.filter.models, verdicts.uploads, verdicts.results,
                      [&](std::string_view name, const Moderation& result) {
                        return result_json(name, result, verdicts.filter.moderator);
                      });
}

Json word(const Refusal& refusal) {
  return {{"error", {{"code", refusal.code()}, {"message", refusal.what()}}}};
}

/// All that it takes to answer an appeal, and nothing of the picture's name or contents.
auto account_of(const Moderation& result, const Lineup::Filter& filter) {
  decltype(Response::accounts)::value_type account;
  const auto add = [&](std::string_view name, Json value) {
    account.emplace_back(name, std::move(value).text());
  };
  add("verdict", to_string(result.verdict));
  if (!result.rule.empty()) add("rule", result.rule);
  if (result.score) add("score", *result.score);
  if (!result.view.name.empty()) {
    add("view", result.view.name);
    add("box", std::vector(result.view.box.begin(), result.view.box.end()));
    add("frame", result.frames.worst);
    add("seconds", result.frames.worst_seconds);
  }
  if (result.match) {
    add("match", result.match->hash);
    add("distance", result.match->distance);
  }
  if (result.error) add("error", code_of(*result.error));
  if (!result.identity.sha256.empty()) add("sha256", result.identity.sha256);
  add("model", filter.models[result.model]->name());
  add("model_digest", result.model_digest);
  add("policy", filter.policy);
  add("policy_digest", result.policy_digest);
  return account;
}

void account_for(const Verdicts& verdicts, Response& response) {
  for (const Moderation& result : verdicts.results) {
    auto& accounts = response.accounts;
    accounts.push_back(account_of(result, verdicts.filter));
    if (&result == &verdicts.gravest()) std::swap(accounts.front(), accounts.back());
  }
}

}  // namespace

constinit const Dialect own_dialect{find_uploads, write, word};

const Moderation& Verdicts::gravest() const {
  return *std::ranges::max_element(results, {}, [](const Moderation& result) {
    return std::pair(result.verdict, result.score);
  });
}

void answer_pictures(const std::shared_ptr<Exchange>& exchange, const PictureQuery& query,
                     const Settings& settings, Pictures& pictures, Metrics& metrics) {
  const auto start = Clock::now();
  const auto body = std::make_shared<Unpacked>();
  body->uploads =
      query.dialect->read(plain_body(*exchange, settings.http.max_body, body->inflated),
                          exchange->request.header("content-type"), settings.max_pictures);
  metrics.time_stage("parse", start);

  const Pictures::Order order{query.models, query.filter, body->uploads, query.top,
                              exchange->is_abandoned};
  if (query.filter == nullptr) {
    return pictures.classify(
        order, [exchange, body, query](const std::vector<PlacedAnswer>& answers) {
          const ModelTask task = query.models[0]->predictor().setup().task;
          exchange->response = response_for(query.models, body->uploads, std::span(answers),
                                            [&](std::string_view name, const PlacedAnswer& answer) {
                                              return result_json(name, answer, task);
                                            });
        });
  }
  pictures.moderate(order,
                    [exchange, body, query, &settings](const std::vector<Moderation>& results) {
                      const Verdicts verdicts{body->uploads, results, *query.filter, settings};
                      Response response = query.dialect->write(verdicts);
                      account_for(verdicts, response);
                      exchange->response = std::move(response);
                    });
}

}  // namespace infer::server
