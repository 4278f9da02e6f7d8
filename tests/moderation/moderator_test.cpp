#include "infer/moderator.h"

#include <cmath>
#include <thread>

#include "support/animations.h"
#include "support/colour_model.h"
#include "support/errors.h"
#include "support/scratch_folder.h"

namespace infer::test {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;
using testing::FloatNear;
using testing::HasSubstr;
using testing::Optional;

constexpr Colour red{255, 0, 0};
constexpr Colour green{0, 255, 0};

/// A pure colour scores e / (e + 2), and each of the others 1 / (e + 2).
const auto high = FloatNear(0.5761F, 1e-4F);
const auto low = FloatNear(0.2119F, 1e-4F);

class ModeratorTest : public testing::Test {
 protected:
  static Model load() {
    ModelBuilder builder = colour_model();
    builder.metadata("infer", colour_metadata);
    return Model::from_bytes(builder.bytes(), {.device = "cpu", .threads = 1});
  }

  static std::string animation(std::initializer_list<Colour> colours) {
    std::vector<Layer> layers;
    for (const Colour colour : colours) layers.push_back(flat_layer(4, 4, colour));
    return apng_file(layers);
  }

  const Model model = load();
  const Policy no_red{.unsafe = {"RED"}, .review = 0.3F, .block = 0.5F};
  const std::string red_file = png_file(flat(4, 4, red));
  const std::string green_file = png_file(flat(4, 4, green));
};

TEST_F(ModeratorTest, GivesATypedVerdictWithItsGrounds) {
  Moderator moderator(model, no_red, {.top = 1});
  const Moderation blocked = moderator.moderate(red_file);
  EXPECT_EQ(blocked.verdict, Verdict::block);
  EXPECT_EQ(blocked.rule, "unsafe");
  EXPECT_THAT(blocked.score, Optional(high));
  EXPECT_THAT(blocked.predictions, ElementsAre(FieldsAre(0, "red", high)));
  EXPECT_THAT(blocked.frames, FieldsAre(1, 1, 0, 0));
  EXPECT_EQ(blocked.placement.device, "cpu");
  EXPECT_FALSE(blocked.error);

  // The rule's class counts though it is not among those that are shown.
  const Moderation allowed = moderator.moderate(green_file);
  EXPECT_EQ(allowed.verdict, Verdict::allow);
  EXPECT_EQ(allowed.rule, "");
  EXPECT_THAT(allowed.rule_scores, ElementsAre(FieldsAre("unsafe", low)));
}

TEST_F(ModeratorTest, StopsAtTheFirstBlockAndSamplesOnlyIfAsked) {
  const std::string file = animation({green, red, green, green, green});
  EXPECT_THAT(Moderator(model, no_red).moderate(file).frames, FieldsAre(2, 5, 1, 0.25));
  for (const auto& [frames, verdict] :
       {std::pair{1, Verdict::allow}, {3, Verdict::allow}, {4, Verdict::block}}) {
    Policy policy = no_red;
    policy.frames = frames;
    const Moderation result = Moderator(model, policy).moderate(file);
    EXPECT_EQ(result.verdict, verdict) << frames;
    EXPECT_EQ(result.frames.seen, verdict == Verdict::block ? 2 : frames);
  }
}

TEST_F(ModeratorTest, WhatCannotBeScoredThrowsNothingAndIsNeverAllowed) {
  Moderator moderator(model, no_red, {.limits = {.pixels = 15}});
  for (const auto& [result, code] :
       {std::pair{moderator.moderate(std::string("junk")), ErrorCode::bad_image},
        {moderator.moderate(green_file), ErrorCode::limit_exceeded},
        {moderator.moderate_file("gone.png"), ErrorCode::io_error},
        {moderator.refuse({ErrorCode::io_error, "the store is down"}), ErrorCode::io_error}}) {
    EXPECT_EQ(result.verdict, Verdict::review);
    EXPECT_EQ(result.rule, Policy::error_rule);
    EXPECT_EQ(result.score, std::nullopt);
    ASSERT_TRUE(result.error);
    EXPECT_EQ(result.error->code(), code);
  }
  EXPECT_NE(Moderation{}.verdict, Verdict::allow);
}

TEST_F(ModeratorTest, APolicyComesFromCodeOrAFileAndIsChecked) {
  ScratchFolder folder;
  const auto file = folder.write(
      "policy.json", R"({"version":1,"frames":3,"rules":[{"labels":["red","blue"],"block":0.7}]})");
  const Policy settled = Moderator(model, {.file = file, .on_error = Verdict::block}).policy();
  EXPECT_THAT(
      settled.rules,
      ElementsAre(Rule{"red+blue", {"red", "blue"}, std::nullopt, 0.7F, Rule::Combine::sum}));
  EXPECT_EQ(settled.frames, 3);
  EXPECT_EQ(settled.on_error, Verdict::block);
  EXPECT_EQ(Moderator(model, settled).moderate(red_file).verdict, Verdict::block);

  const auto expect_refusal = [&](const Policy& policy, const std::string& message) {
    EXPECT_THAT([&] { Moderator(model, policy); }, fails_with(ErrorCode::bad_config, message));
  };
  expect_refusal({}, "no default policy");
  expect_refusal({.unsafe = {"mauve"}}, "unknown label, 'mauve'");
  expect_refusal({.rules = {{.labels = {"red"}}}}, "threshold");
  expect_refusal({.rules = {{.block = 0.5F}}}, "labels");
  expect_refusal({.rules = {{.labels = {"red"}, .block = 80}}}, "from 0 to 1, not 80");
  expect_refusal({.unsafe = {"red"}, .block = NAN}, "from 0 to 1");
  expect_refusal({.unsafe = {"red"}, .on_error = Verdict::allow}, "review or block");
  expect_refusal({.unsafe = {"red"}, .frames = -1}, "frames cannot be -1");
}

TEST_F(ModeratorTest, InStepsItAllowsNothingThatItHasNotWhollySeen) {
  Predictor every_class(model, {.top = 0});
  const Moderator moderator(every_class, no_red);
  const std::string file = animation({green, {0, 0, 255}, {0, 255, 255}});
  PictureReader picture(file);
  Assessment assessment(moderator, 2);
  EXPECT_EQ(assessment.result().verdict, Verdict::review);

  std::vector<Assessment::Step> views;
  std::vector<Predictor::Input> inputs;
  for (auto tasks = assessment.tasks(picture); const auto task = tasks.next();) {
    views.push_back(task->step);
    inputs.push_back(task->input);
  }
  const std::vector<Answer> answers = every_class.predict_batch(inputs);
  for (const int i : {2, 0, 1}) {
    EXPECT_EQ(assessment.result().verdict, Verdict::review);
    assessment.see(views[i], answers[i], every_class.placement());
  }
  EXPECT_EQ(assessment.result().verdict, Verdict::allow);
  EXPECT_THAT(assessment.result().frames, FieldsAre(3, 3, 0, 0));
  EXPECT_EQ(assessment.result().views, 3);
  EXPECT_EQ(assessment.result().predictions.size(), 2);

  Assessment cut_short(moderator);
  Predictor best_only(model, {.top = 1});
  for (auto tasks = cut_short.tasks(picture); const auto task = tasks.next();)
    cut_short.see(task->step, best_only.predict_batch({&task->input, 1})[0], {});
  EXPECT_EQ(cut_short.result().verdict, Verdict::review);
  EXPECT_THAT(cut_short.result().error->what(), HasSubstr("all 3 classes"));
}

TEST_F(ModeratorTest, CopiesWorkOnThreadsOfTheirOwn) {
  const Moderator prototype(model, no_red);
  std::vector<std::jthread> threads;
  for (const bool is_red : {false, true, false, true}) {
    threads.emplace_back([&, is_red] {
      Moderator own = prototype;
      for (int i = 0; i < 20; ++i) {
        EXPECT_EQ(own.moderate(is_red ? red_file : green_file).verdict,
                  is_red ? Verdict::block : Verdict::allow);
      }
    });
  }
}

}  // namespace
}  // namespace infer::test
