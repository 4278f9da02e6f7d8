#include "comparison.h"

#include <algorithm>
#include <chrono>

#include "quantize/quantizer.h"
#include "report.h"

namespace infer::cli {

std::vector<Prediction> Comparer::Side::rank(const Tensor& input) {
  using Clock = std::chrono::steady_clock;
  const auto start = Clock::now();
  Ranking ranking = std::move(classifier.classify_batch({&input, 1})[0]);
  milliseconds.push_back(std::chrono::duration<double, std::milli>(Clock::now() - start).count());
  if (ranking.error) throw Error(*ranking.error);
  return std::move(ranking.predictions);
}

void Comparer::see(const std::string& file, const Tensor& input) {
  const std::vector<Prediction> before = before_.rank(input);
  const std::vector<Prediction> after = after_.rank(input);
  ++sums_.pictures;
  // A single score stands for two classes, with the boundary at 0.5.
  const bool agrees = before.size() == 1 ? (before[0].score < 0.5F) == (after[0].score < 0.5F)
                                         : before[0].index == after[0].index;
  if (agrees) ++sums_.agreeing;
  sums_.drift += quantize::drift(before, after);
  if (!rulebook_) return;
  const auto judge = [&](const std::vector<Prediction>& all) {
    std::vector<float> scores(all.size());
    for (const Prediction& p : all) scores[p.index] = p.score;
    const auto size = *before_.classifier.setup().preprocessing.size;
    return rulebook_->judge({{.width = size.width, .height = size.height}, {{.scores = scores}}})
        .verdict;
  };
  const Comparison::ChangedVerdict verdicts{file, judge(before), judge(after)};
  if (verdicts.before != verdicts.after) sums_.changed_verdicts.push_back(verdicts);
}

Comparison Comparer::result() const {
  Comparison result = sums_;
  result.drift /= static_cast<double>(result.pictures);
  std::ranges::sort(result.changed_verdicts, {}, &Comparison::ChangedVerdict::file);
  result.ms_before = median(before_.milliseconds);
  result.ms_after = median(after_.milliseconds);
  return result;
}

}  // namespace infer::cli
