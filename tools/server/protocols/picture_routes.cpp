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
Response response_for(std::span<const Upload> uploads, const std::vector<Result>& results) {
  Response response{.body = R"({"results":[)"};
  for (std::size_t i = 0; i < results.size(); ++i) {
    response.body.append(i > 0 ? "," : "").append(json_line(uploads[i].name, results[i]));
  }
  response.body += "]}\n";
  if (results.size() == 1 && results[0].error) {
    response.status = Refusal(*results[0].error).status();
  }
  return response;
}

}  // namespace

void answer_pictures(const Request& request, const PictureQuery& query, const Settings& settings,
                     Pictures& pictures, Metrics& metrics, const Reply& reply, int worker) {
  const auto start = Clock::now();
  const auto body = std::make_shared<Unpacked>();
  body->uploads = find_uploads(plain_body(request, settings.http.max_body, body->inflated),
                               request.header("content-type"), settings.max_pictures);
  metrics.time_stage("parse", start);

  const Pictures::Order order{query.model, body->uploads, query.top};
  const auto done = [body, reply](const auto& results) {
    reply(response_for(body->uploads, results));
  };
  if (query.moderates) {
    pictures.moderate(order, worker, done);
  } else {
    pictures.classify(order, worker, done);
  }
}

}  // namespace infer::server
