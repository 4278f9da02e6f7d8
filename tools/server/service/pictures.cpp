#include "server/service/pictures.h"

#include "base/error.h"
#include "infer/hashes.h"

namespace infer::server {
namespace {

using Task = Assessment::Task;

/// Takes an Assessment's place for a picture that needs no verdict.
class FirstFrame {
 public:
  struct Tasks {
    std::optional<Task> only;
    std::optional<Task> next() { return std::exchange(only, std::nullopt); }
  };

  FirstFrame(const Predictor& predictor, std::size_t top) : predictor_(predictor), top_(top) {}

  Tasks tasks(PictureReader& picture) const {
    return {Task{{}, predictor_.prepare_compact(picture)}};
  }
  void see(const Assessment::Step& /*step*/, const Answer& answer, const Placement& placement) {
    result_ = {answer, placement};
    if (top_ > 0 && top_ < result_.predictions.size()) {
      result_.predictions.resize(top_);
      result_.predictions.shrink_to_fit();
    }
  }
  void fail(const Error& error) { result_.error = error; }
  static bool wants_more() { return false; }
  [[nodiscard]] PlacedAnswer result() { return std::move(result_); }

 private:
  const Predictor& predictor_;
  std::size_t top_;
  PlacedAnswer result_;
};

/// Gathers the results for one request, and counts them in the metrics.
template <typename Result>
class Results {
 public:
  Results(Pictures::Order asked, Pictures::Done<Result> done, Metrics& counts)
      : order(std::move(asked)), metrics(counts), done_(std::move(done)) {}

  void add(std::size_t index, Result result) {
    const ServedModel* model = order.models[0];
    if constexpr (std::is_same_v<Result, Moderation>) {
      model = order.models[result.model];
      metrics.count_verdict(model->name(), order.filter->policy, result);
    }
    const std::string outcome(result.error ? code_of(*result.error) : "ok");
    metrics.pictures.Add({{"model", model->name()}, {"outcome", outcome}}).Increment();
    results_[index] = std::move(result);
    if (--missing_ == 0) done_(std::move(results_));
  }

  const Pictures::Order order;
  Metrics& metrics;

 private:
  const Pictures::Done<Result> done_;
  std::vector<Result> results_{order.uploads.size()};
  std::atomic<std::size_t> missing_ = results_.size();
};

/// One try at one upload, in one lane: decodes the views, sends each to its model, and hands in the
/// result when the last answer has come. `Case` is Assessment or FirstFrame.
template <typename Case>
class Attempt : public std::enable_shared_from_this<Attempt<Case>> {
 public:
  using Result = decltype(std::declval<Case>().result());
  struct Ticket {
    Lanes& lanes;
    std::shared_ptr<Results<Result>> results;
    std::size_t index;
    int lane = 0;
    std::string sha256{};  ///< Kept for an upload that changes lanes.
  };

  /// The uploads of one request take turns with those of other requests.
  static void queue(const Ticket& ticket) {
    ticket.lanes[ticket.lane].submit(ticket.results.get(), [ticket] { start(ticket); });
  }

  static void start(const Ticket& ticket) {
    if (!ticket.results->order.is_abandoned) std::make_shared<Attempt>(ticket)->work();
  }

  explicit Attempt(Ticket ticket) : ticket_(std::move(ticket)), case_(make_case()) {}

 private:
  static constexpr bool moderates = std::is_same_v<Case, Assessment>;

  Case make_case() {
    if constexpr (moderates) {
      Assessment assessment(order_.filter->moderator, order_.top);
      if (ticket_.lane == 0 && !upload_.fault) ticket_.sha256 = sha256(upload_.bytes());
      assessment.identify(ticket_.sha256);
      return assessment;
    } else {
      return {order_.models[0]->predictor(), order_.top};
    }
  }

  void work() {
    unfinished_ = 1;
    try {
      if (const int lane = decode(); lane > ticket_.lane)
        return queue({ticket_.lanes, ticket_.results, ticket_.index, lane, ticket_.sha256});
    } catch (const std::exception&) {
      case_.fail(current_error());
    }
    finish_part();
  }

  /// Returns the lane in which the picture belongs.
  int decode() {
    if (upload_.fault) throw Error(*upload_.fault);
    Lanes::Visit visit(ticket_.lanes, ticket_.lane, order_.is_abandoned);
    try {
      const PictureLimits& limits = order_.models[0]->predictor().setup().limits;
      PictureReader* picture = visit.open(upload_.bytes(), limits, moderates);
      if (picture == nullptr) return visit.right_lane();
      for (auto tasks = case_.tasks(*picture); std::optional<Task> task = tasks.next();) {
        if (order_.is_abandoned) break;
        ticket_.results->metrics.time_stage("decode", visit.pause());
        submit(std::move(*task));
        visit.resume();
      }
    } catch (const Error&) {
      if (visit.right_lane() == ticket_.lane) throw;
    }
    return visit.right_lane();
  }

  void submit(Task task) {
    Job job{.picture = std::move(task.input), .is_abandoned = &order_.is_abandoned};
    job.finish = [self = this->shared_from_this(), step = task.step](const Outcome& outcome) {
      self->case_.see(step, outcome.answer, outcome.placement);
      self->finish_part();
    };
    ++unfinished_;
    order_.models[task.step.model]->submit(std::move(job));
  }

  void finish_part() {
    if (--unfinished_ > 0 || order_.is_abandoned) return;
    if (!case_.wants_more()) return ticket_.results->add(ticket_.index, case_.result());
    ticket_.lanes[ticket_.lane].submit(ticket_.results.get(),
                                       [self = this->shared_from_this()] { self->work(); });
  }

  Ticket ticket_;
  const Pictures::Order& order_ = ticket_.results->order;
  const Upload& upload_ = order_.uploads[ticket_.index];
  Case case_;
  std::atomic<int> unfinished_ = 0;  // One for the decoding, and one for each view with a model.
};

/// The first upload is begun on this thread.
template <typename Case, typename Result>
void share_out(Lanes& lanes, const std::shared_ptr<Results<Result>>& results) {
  for (std::size_t index = 1; index < results->order.uploads.size(); ++index)
    Attempt<Case>::queue({lanes, results, index});
  Attempt<Case>::start({lanes, results, 0});
}

}  // namespace

void Pictures::classify(Order order, Done<PlacedAnswer> done) {
  share_out<FirstFrame>(
      lanes_, std::make_shared<Results<PlacedAnswer>>(std::move(order), std::move(done), metrics_));
}

void Pictures::moderate(Order order, Done<Moderation> done) {
  share_out<Assessment>(
      lanes_, std::make_shared<Results<Moderation>>(std::move(order), std::move(done), metrics_));
}

}  // namespace infer::server
