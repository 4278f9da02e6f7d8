#include "server/service/pictures.h"

#include <algorithm>

#include "base/error.h"
#include "infer/hashes.h"

namespace infer::server {
namespace {

using Step = Assessment::Step;

/// As an Assessment, for a picture that needs no verdict.
class FirstFrame {
 public:
  FirstFrame(const Predictor& predictor, std::size_t top) : predictor_(predictor), top_(top) {}

  void prepare(PictureReader& picture,
               const std::function<void(const Step&, Predictor::Input)>& use) const {
    use({}, predictor_.prepare_compact(picture));
  }
  void see(const Step& /*step*/, const Answer& answer, const Placement& placement) {
    result_ = {answer, placement};
    if (top_ > 0 && top_ < result_.predictions.size()) {
      result_.predictions.resize(top_);
      result_.predictions.shrink_to_fit();
    }
  }
  void fail(const Error& error) { result_.error = error; }
  [[nodiscard]] PlacedAnswer result() { return std::move(result_); }

 private:
  const Predictor& predictor_;
  std::size_t top_;
  PlacedAnswer result_;
};

/// A picture's work is counted in pixels, and a run of the model as a million.
int lane_for(const PictureReader& picture, bool moderates) {
  constexpr std::array<double, 3> most_work{5e6, 80e6, 1300e6};
  const double width = picture.width();
  const double height = picture.height();
  const double runs = moderates ? std::max(width, height) / std::min(width, height) : 1;
  const double work = (moderates ? picture.frames() : 1) * (width * height + 1e6 * runs);
  return static_cast<int>(std::ranges::lower_bound(most_work, work) - most_work.begin());
}

/// A header may understate the work. While others wait, the first lane gives a decoder this long.
constexpr auto longest_stay = std::chrono::duration<double>(0.5);

/// No client sees this error.
void stop_if(bool condition) {
  if (condition) fail(ErrorCode::internal_error, "the work has stopped");
}

}  // namespace

/// The pictures of one request.
template <typename Case>
class Pictures::Batch : public std::enable_shared_from_this<Batch<Case>> {
 public:
  using Result = decltype(std::declval<Case>().result());

  Batch(Pictures& pictures, Order order, Done<Result> done)
      : pictures_(pictures),
        order_(std::move(order)),
        done_(std::move(done)),
        answers_(order_.uploads.size()),
        missing_(answers_.size()) {}

  void start() {
    for (std::size_t index = 1; index < answers_.size(); ++index) queue(index, 0);
    examine(0, 0);
  }

 private:
  static constexpr bool moderates = std::is_same_v<Case, Assessment>;

  /// One try at a picture. Its decoding is a piece of work from the start, and each view adds one.
  struct Attempt {
    std::size_t index;
    Case own;
    int lane;
    std::atomic<int> unfinished = 1;
  };

  void queue(std::size_t index, int lane) {
    pictures_.lanes_.at(lane).submit(
        this, [self = this->shared_from_this(), index, lane] { self->examine(index, lane); });
  }

  void examine(std::size_t index, int lane) {
    if (order_.is_abandoned) return;
    if constexpr (moderates) {
      const auto attempt =
          std::make_shared<Attempt>(index, Assessment(order_.filter->moderator, order_.top), lane);
      const Upload& upload = order_.uploads[index];
      if (lane == 0 && !upload.fault) hashes_[index] = sha256(upload.bytes());
      attempt->own.identify(hashes_[index]);
      work_on(attempt);
    } else {
      work_on(std::make_shared<Attempt>(
          index, FirstFrame(order_.models[0]->predictor(), order_.top), lane));
    }
  }

  void work_on(const std::shared_ptr<Attempt>& attempt) {
    try {
      const int right_lane = decode(attempt, attempt->lane);
      if (right_lane > attempt->lane) return queue(attempt->index, right_lane);
    } catch (const std::exception&) {
      attempt->own.fail(current_error());
    }
    end_work(attempt);
  }

  /// Sends each view to its model, unless the picture belongs in a later lane, which it returns.
  int decode(const std::shared_ptr<Attempt>& attempt, int lane) {
    const Upload& upload = order_.uploads[attempt->index];
    if (upload.fault) throw Error(*upload.fault);
    Clock::time_point since = Clock::now();
    Clock::duration before{};
    bool has_overstayed = false;
    const auto watch = [&] {
      // One that has just answered may be done, and is not made to start again.
      const Clock::duration awaited = Clock::now() - since;
      has_overstayed |= lane == 0 && awaited > longest_stay / 10 &&
                        before + awaited > longest_stay && pictures_.entrance().has_waiting();
      stop_if(has_overstayed || order_.is_abandoned);
    };
    try {
      std::optional<Budget::Loan> loan;  // It outlasts the reader, which holds the pixels.
      PictureReader reader(upload.bytes(), order_.models[0]->predictor().setup().limits, watch);
      if (const int right_lane = lane_for(reader, moderates); right_lane > lane) return right_lane;
      if (lane > 0) loan.emplace(pictures_.pixels_, pixels_to_budget(reader), lane, watch);
      attempt->own.prepare(reader, [&](const Step& step, Predictor::Input input) {
        pictures_.metrics_.time_stage("decode", since);
        before += Clock::now() - since;
        run(attempt, step, std::move(input));
        since = Clock::now();
      });
    } catch (const Error&) {
      if (!has_overstayed) throw;
    }
    return has_overstayed ? lane + 1 : lane;
  }

  void run(const std::shared_ptr<Attempt>& attempt, const Step& step, Predictor::Input input) {
    stop_if(order_.is_abandoned);
    Job job{.picture = std::move(input)};
    job.finish = [self = this->shared_from_this(), attempt, step](const Outcome& outcome) {
      attempt->own.see(step, outcome.answer, outcome.placement);
      self->end_work(attempt);
    };
    ++attempt->unfinished;
    order_.models[step.model]->submit(std::move(job));
  }

  void end_work(const std::shared_ptr<Attempt>& attempt) {
    if (--attempt->unfinished > 0 || order_.is_abandoned) return;
    if constexpr (moderates) {
      if (attempt->own.wants_more()) {
        attempt->unfinished = 1;
        return pictures_.lanes_.at(attempt->lane)
            .submit(this, std::bind_front(&Batch::work_on, this->shared_from_this(), attempt));
      }
    }
    const Result& result = answers_[attempt->index] = attempt->own.result();
    const ServedModel* model = order_.models[0];
    if constexpr (moderates) {
      model = order_.models[result.model];
      pictures_.metrics_.count_verdict(model->name(), order_.filter->policy, result);
    }
    const std::string outcome(result.error ? code_of(*result.error) : "ok");
    pictures_.metrics_.pictures.Add({{"model", model->name()}, {"outcome", outcome}}).Increment();
    if (--missing_ == 0) done_(std::move(answers_));
  }

  Pictures& pictures_;
  const Order order_;
  const Done<Result> done_;
  std::vector<Result> answers_;
  std::vector<std::string> hashes_{answers_.size()};  // Kept for a picture that changes lanes.
  std::atomic<std::size_t> missing_;
};

Pictures::Pictures(int threads, std::int64_t most_pixels, Metrics& metrics)
    : metrics_(metrics),
      pixels_(most_pixels),
      lanes_{Workers(threads), Workers(threads), Workers(threads), Workers(threads)} {}

/// Each lane feeds the later ones.
Pictures::~Pictures() {
  for (Workers& lane : lanes_) lane.stop();
}

void Pictures::classify(Order order, Done<PlacedAnswer> done) {
  std::make_shared<Batch<FirstFrame>>(*this, std::move(order), std::move(done))->start();
}

void Pictures::moderate(Order order, Done<Moderation> done) {
  std::make_shared<Batch<Assessment>>(*this, std::move(order), std::move(done))->start();
}

}  // namespace infer::server
