#include "server/service/pictures.h"

#include <atomic>

#include "base/error.h"

namespace infer::server {
namespace {

using View = Assessment::View;

/// As an Assessment, for a picture that is only classified.
class FirstFrame {
 public:
  FirstFrame(const Classifier& classifier, std::size_t top) : classifier_(classifier), top_(top) {}

  void prepare(PictureReader& picture, const std::function<void(const View&, Tensor)>& use) const {
    use({}, classifier_.prepare_compact(picture));
  }
  void see(const View& /*view*/, const Ranking& ranking, const Placement& placement) {
    const std::span<const Prediction> all = ranking.predictions;
    const auto best = all.first(top_ > 0 ? std::min(top_, all.size()) : all.size());
    result_ = {{best.begin(), best.end()}, placement, ranking.error};
  }
  void fail(const Error& error) { result_.error = error; }
  [[nodiscard]] Classification result() { return std::move(result_); }

 private:
  const Classifier& classifier_;
  std::size_t top_;
  Classification result_;
};

/// One picture on its way. Its decoding is a piece of work from the start, and each view adds one.
template <typename Case, typename Result>
struct Examination {
  template <typename Judge>
  Examination(const Judge& judge, std::size_t top, std::function<void(Result)> when_done)
      : picture(judge, top), done(std::move(when_done)) {}

  void end_work() {
    if (--unfinished == 0) done(picture.result());
  }

  Case picture;
  std::function<void(Result)> done;
  std::atomic<int> unfinished = 1;
};

void count(const Classification& /*result*/, const std::string& /*model*/, Metrics& /*metrics*/) {}

void count(const Moderation& result, const std::string& model, Metrics& metrics) {
  const std::string verdict(to_string(result.verdict));
  metrics.verdicts.Add({{"model", model}, {"verdict", verdict}}).Increment();
}

}  // namespace

void Pictures::classify(const Order& order, int worker, Done<Classification> done) {
  share_out<FirstFrame>(order, order.model.classifier(), worker, std::move(done));
}

void Pictures::moderate(const Order& order, int worker, Done<Moderation> done) {
  share_out<Assessment>(order, order.model.moderator(), worker, std::move(done));
}

template <typename Case, typename Judge, typename Result>
void Pictures::share_out(const Order& order, const Judge& judge, int worker, Done<Result> done) {
  struct Gathering {
    std::vector<Result> results;
    std::atomic<std::size_t> missing;
    Done<Result> done;
  };
  const std::size_t total = order.uploads.size();
  const auto all = std::make_shared<Gathering>(std::vector<Result>(total), total, std::move(done));

  const auto gather = [this, order, all](std::size_t index, Result result) {
    const std::string outcome(result.error ? code_of(*result.error) : "ok");
    metrics_.pictures.Add({{"model", order.model.name()}, {"outcome", outcome}}).Increment();
    count(result, order.model.name(), metrics_);
    all->results[index] = std::move(result);
    if (--all->missing == 0) all->done(std::move(all->results));
  };
  const auto part = [&](std::size_t index) {
    return [this, order, index,
            examination = std::make_shared<Examination<Case, Result>>(
                judge, order.top, std::bind_front(gather, index))](int on_worker) {
      examine(order.uploads[index], order.model, on_worker, examination);
    };
  };
  const auto first = part(0);
  for (std::size_t index = 1; index < total; ++index) workers_.submit_part(part(index));
  first(worker);
}

template <typename Examination>
void Pictures::examine(const Upload& upload, ServedModel& model, int worker,
                       const std::shared_ptr<Examination>& examination) {
  try {
    if (upload.fault) throw Error(*upload.fault);
    std::optional<Budget::Loan> loan;  // It outlasts the reader, which holds the pixels.
    PictureReader reader(upload.bytes(), model.classifier().setup().limits);
    loan.emplace(pixels_, std::int64_t{reader.width()} * reader.height());
    auto start = Clock::now();
    examination->picture.prepare(reader, [&](const View& view, Tensor input) {
      Job job{Job::Kind::picture, {std::move(input)}};
      job.finish = [examination, view](const Outcome& outcome) {
        examination->picture.see(view, outcome.ranking, outcome.placement);
        examination->end_work();
      };
      metrics_.time_stage("decode", start);
      ++examination->unfinished;
      model.submit(std::move(job), worker);
      start = Clock::now();
    });
  } catch (const std::exception&) {
    examination->picture.fail(current_error());
  }
  examination->end_work();
}

}  // namespace infer::server
