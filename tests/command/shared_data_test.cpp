// Trained models on real pictures. The folder INFER_SHARED_DATA is not part of the repository.
#include <gmock/gmock.h>

#include <cmath>

#include "base/file.h"
#include "base/json.h"
#include "support/command.h"

namespace infer::test {
namespace {

class TrainedModel : public testing::TestWithParam<std::string> {};

TEST_P(TrainedModel, GivesTheExpectedScores) {
  const std::filesystem::path images = std::filesystem::path(INFER_SHARED_DATA) / "images";
  const Json expected = parse_json(InputFile(images / "expected.json").read_all(1U << 20U));
  std::string line = fmt::format("infer ../models/{}/model.onnx --json --top 0", GetParam());
  for (const auto& entry : expected.items()) line.append(" ").append(entry.key());
  const Outcome outcome = run_shell(images, line);
  EXPECT_EQ(outcome.status, 1);
  EXPECT_EQ(outcome.err, "");
  ASSERT_EQ(lines_of(outcome.out).size(), expected.size());

  for (const std::string& text : lines_of(outcome.out)) {
    SCOPED_TRACE(text);
    const Json result = parse_json(text);
    const std::string file = result.at("file");
    const Json& wanted = expected.at(file);
    if (wanted.contains("error")) {
      EXPECT_THAT(result.at("error").at("message").get<std::string>(),
                  testing::ContainsRegex(": .*(truncated|empty|HTML page|too large)"));
    } else {
      const std::vector<double> scores = wanted.at("scores").at(GetParam());
      ASSERT_EQ(result.at("predictions").size(), scores.size());
      for (const Json& p : result.at("predictions")) {
        const double ratio = p.at("score").get<double>() / scores.at(p.at("index"));
        EXPECT_LE(std::abs(std::log(ratio)), wanted.at("tolerance").get<double>());
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(SharedData, TrainedModel,
                         testing::Values("nsfw_mobilenet_v2", "nsfw_inception_v3"),
                         [](const auto& instance) { return instance.param; });

}  // namespace
}  // namespace infer::test
