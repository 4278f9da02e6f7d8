// What is said of one picture, by the command and by the server alike.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "infer/classifier.h"
#include "server/message.h"
#include "server/policy.h"

namespace infer::server {

struct Judgement {
  Verdict verdict = Verdict::allow;
  std::string rule{};  ///< Empty if none fired.
  /// That of `rule`, or the highest if none fired. Nothing if the verdict rests on an error.
  std::optional<float> score{};
  /// Each rule's highest score in any frame.
  std::vector<std::pair<std::string, float>> rule_scores{};
  int frames_seen = 0;
  int frames_total = 0;  ///< 0 if not even the header could be read.
  int worst_frame = 0;
};

struct Result {
  std::string file{};
  Placement placement{};
  std::vector<Prediction> predictions{};  ///< Of the worst frame, if there is a judgement.
  std::optional<Refusal> error{};
  std::optional<Judgement> judgement{};
};

/// One line of JSON.
std::string to_text(const Result& result);

/// Gathers the frames of one picture, in any order, into its result.
class Assessment {
 public:
  /// Without a policy, only the first frame counts and nothing is judged. With one, rankings must
  /// hold every class. The result has the `top` best, or all if that is 0.
  Assessment(std::string file, const Policy* policy, std::size_t top);

  /// The frames that it wants to see, in rising order.
  std::vector<int> choose_frames(const PictureReader& picture);

  void see(int frame, Ranking ranking, const Placement& placement);
  void fail(const Refusal& refusal);

  /// A picture with an error gets the policy's verdict for those, unless a frame earned a worse.
  [[nodiscard]] Result result() const;

 private:
  bool judge(int frame, std::span<const Prediction> all_classes);

  const Policy* policy_;
  std::size_t top_;
  Result result_;
};

}  // namespace infer::server
