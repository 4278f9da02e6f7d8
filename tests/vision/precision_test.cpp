// The one rule: pictures may be rounded to 16 bits, and the caller's tensors only on request.
#include <gmock/gmock.h>

#include "infer/infer.h"
#include "support/harness.h"
#include "support/precision_model.h"
#include "support/scratch_folder.h"

namespace infer::test {
namespace {

class Precisions : public testing::Test {
 protected:
  Precisions() {
    ModelBuilder model;
    // These weights are large enough to be freed, and the file too large to be kept in memory.
    const std::string map = model.node(
        "Conv", {model.input({-1, 3, 16, 16}), model.weights({512, 3, 16, 16}, -0.1F, 0.1F)});
    model.output(model.node("Flatten", {map}));
    file = folder.write("model.onnx", bytes = model.bytes());
    std::mt19937 random;
    for (std::uint8_t& level : levels) level = static_cast<std::uint8_t>(random());
  }

  [[nodiscard]] Model load(Precision precision) const {
    return Model::load(file, {.device = "cpu", .precision = precision});
  }

  static Predictor predictor(const Model& model) {
    return Predictor(model, {.preset = "nsfwjs", .task = ModelTask::embedding});
  }
  [[nodiscard]] std::vector<float> of_picture(const Model& model) const {
    return predictor(model).predict(picture).embedding;
  }
  [[nodiscard]] std::vector<float> of_tensor(const Model& model) const {
    const std::array inputs{predictor(load(Precision::fp32)).prepare(picture)};
    const Tensor output = Session(model).run(inputs)[0];
    return {output.values<float>().begin(), output.values<float>().end()};
  }

  ScratchFolder folder;
  std::string bytes;
  std::filesystem::path file;
  std::vector<std::uint8_t> levels = std::vector<std::uint8_t>(768);
  const Pixels picture{levels.data(), 16, 16, 48};
};

TEST_F(Precisions, FollowTheInputInEitherOrder) {
  const std::vector<float> strict = of_tensor(load(Precision::fp32));
  const std::vector<float> rounded = of_tensor(load(Precision::fast));
  EXPECT_EQ(strict != rounded, host_has_int16());
  EXPECT_THAT(rounded, testing::Pointwise(testing::FloatNear(5e-3F), strict));
  EXPECT_EQ(of_picture(load(Precision::fp32)), strict);
  EXPECT_EQ(of_picture(load(Precision::fast)), rounded);
  EXPECT_EQ(of_tensor(Model::load(file, {.device = "cpu", .pictures_only = true})), rounded);

  const Model pictures_first = Model::load(file, {.device = "cpu"});
  EXPECT_EQ(of_picture(pictures_first), rounded);
  const Model tensors_first = Model::load(file, {.device = "cpu"});
  for (const Model& model : {tensors_first, pictures_first, tensors_first}) {
    EXPECT_EQ(of_tensor(model), strict);
    EXPECT_EQ(of_picture(model), rounded);
  }
}

TEST_F(Precisions, NeverFailOrChangeModelsForWantOfTheFile) {
  const std::vector<float> strict = of_tensor(load(Precision::fp32));
  const Model pictures_first = load(Precision::automatic);
  const Model tensors_first = load(Precision::automatic);
  const Model from_memory = Model::from_bytes(bytes, {.device = "cpu"});
  const std::vector<float> rounded = of_picture(pictures_first);
  const std::array inputs{predictor(pictures_first).prepare(picture)};
  Session(tensors_first).run(inputs);
  Session(from_memory).run(inputs);
  folder.write("model.onnx", "another file");

  EXPECT_THAT(Session(pictures_first).run(inputs)[0].values<float>(),
              testing::ElementsAreArray(strict));
  EXPECT_EQ(of_picture(pictures_first), rounded);
  EXPECT_EQ(of_picture(tensors_first), strict);
  EXPECT_EQ(of_picture(from_memory), strict);
}

}  // namespace
}  // namespace infer::test
