#include "server/picture_routes.h"

#include "server/frames.h"
#include "server/inflate.h"
#include "server/result.h"
#include "server/uploads.h"

namespace infer::server {

/// One request's pictures on their way. It replies when the last piece of work on them ends.
class PictureRoutes::Exchange {
 public:
  Exchange(const Request& request, const PictureQuery& asked, Reply reply, PictureRoutes& routes)
      : query(asked),
        uploads(find_uploads(plain_body(request, routes.settings_.http.max_body, inflated),
                             request.header("content-type"), routes.settings_.max_pictures)),
        reply_(std::move(reply)),
        metrics_(routes.metrics_),
        unfinished_(uploads.size()) {
    for (const Upload& upload : uploads) {
      assessments_.emplace_back(upload.name, query.policy, query.top);
    }
  }

  std::vector<int> choose_frames(std::size_t index, const PictureReader& picture) {
    const std::scoped_lock lock(mutex_);
    return assessments_[index].choose_frames(picture);
  }

  /// Each picture's examination is a piece of work from the start. This adds one for a frame.
  void begin_work() {
    const std::scoped_lock lock(mutex_);
    ++unfinished_;
  }

  void end_frame(std::size_t index, int frame, Outcome outcome) {
    if (!outcome.failure) {
      const std::scoped_lock lock(mutex_);
      assessments_[index].see(frame, std::move(outcome.ranking), outcome.placement);
    }
    end_work(index, outcome.failure);
  }

  void end_work(std::size_t index, const std::optional<Refusal>& failure) {
    std::unique_lock lock(mutex_);
    if (failure) assessments_[index].fail(*failure);
    if (--unfinished_ > 0) return;
    lock.unlock();
    reply_(response());
  }

  const PictureQuery query;
  std::string inflated;  ///< What the uploads point into, if the body came compressed.
  const std::vector<Upload> uploads;

 private:
  Response response() {
    Response response{.body = R"({"results":[)"};
    for (const Assessment& assessment : assessments_) {
      const Result result = assessment.result();
      response.body.append(to_text(result)).append(",");
      if (result.error && uploads.size() == 1) response.status = result.error->status();
      const std::string& model = query.model.name();
      metrics_.pictures.record({model, std::string(result.error ? result.error->code() : "ok")});
      if (result.judgement) {
        metrics_.verdicts.record({model, std::string(to_string(result.judgement->verdict))});
      }
    }
    response.body.pop_back();
    response.body += "]}\n";
    return response;
  }

  Reply reply_;
  Metrics& metrics_;
  std::mutex mutex_;
  std::vector<Assessment> assessments_;
  std::size_t unfinished_;
};

PictureRoutes::PictureRoutes(const Settings& settings, Workers& workers, Metrics& metrics)
    : settings_(settings),
      workers_(workers),
      metrics_(metrics),
      pixels_(settings.max_pixels_in_flight) {}

void PictureRoutes::answer(const Request& request, const PictureQuery& query, const Reply& reply,
                           int worker) {
  const auto start = Clock::now();
  const auto exchange = std::make_shared<Exchange>(request, query, reply, *this);
  metrics_.stage_seconds.record_time_since({"parse"}, start);
  for (std::size_t index = 1; index < exchange->uploads.size(); ++index) {
    workers_.submit_part([=, this](int other) { examine(exchange, index, other); });
  }
  examine(exchange, 0, worker);
}

void PictureRoutes::examine(const std::shared_ptr<Exchange>& exchange, std::size_t index,
                            int worker) {
  const Upload& upload = exchange->uploads[index];
  if (upload.fault) return exchange->end_work(index, upload.fault);
  std::optional<Refusal> failure;
  try {
    ServedModel& model = exchange->query.model;
    const Classifier& classifier = model.classifier();
    std::optional<Budget::Loan> loan;  // It outlasts the reader, which holds the pixels.
    PictureReader picture(upload.bytes(), classifier.setup().limits);
    loan.emplace(pixels_, std::int64_t{picture.width()} * picture.height());
    const std::vector<int> chosen = exchange->choose_frames(index, picture);
    auto start = Clock::now();
    prepare_frames(classifier, picture, chosen, [&](int frame, const Tensor& input) {
      Job job{Job::Kind::picture, {input}};
      job.finish = [=](Outcome outcome) { exchange->end_frame(index, frame, std::move(outcome)); };
      metrics_.stage_seconds.record_time_since({"decode"}, start);
      exchange->begin_work();
      model.submit(std::move(job), worker);
      start = Clock::now();
    });
  } catch (...) {
    failure = Refusal::current();
  }
  exchange->end_work(index, failure);
}

}  // namespace infer::server
