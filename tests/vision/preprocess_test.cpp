#include "pictures/vision/prepare/preprocess.h"

#include <zlib.h>

#include "pictures/vision/prepare/recipe.h"
#include "pictures/vision/prepare/resize.h"
#include "support/errors.h"
#include "support/pictures.h"

namespace infer::test {
namespace {

using P = Preprocessing;
using testing::ElementsAre;

struct ResizeCase {
  const char* name;
  std::array<int, 2> source;  // Width and height.
  std::array<int, 2> target;
  std::array<int, 4> box;             // Left, top, right and bottom.
  std::array<std::uint32_t, 6> sums;  // A CRC-32 for each filter.
};

constexpr ResizeCase resize_cases[] = {
#include "vision/resize_cases.inc"
};

TEST(Resize, EqualsPillowBitForBit) {
  for (const ResizeCase& c : resize_cases) {
    const Picture source = noise(c.source[0], c.source[1]);
    for (std::size_t filter = 0; filter < c.sums.size(); ++filter) {
      const Levels result =
          bytes_of(resize(source, {c.target[0], {c.box[0], c.box[2]}},
                          {c.target[1], {c.box[1], c.box[3]}}, static_cast<P::Filter>(filter)));
      EXPECT_EQ(crc32_z(0, result.data(), result.size()), c.sums[filter])
          << c.name << ", filter " << filter;
    }
  }
}

template <typename T>
std::vector<T> prepared(const Picture& picture, const Shape& shape, const P& steps) {
  const DataType type = std::is_same_v<T, float> ? DataType::float32 : DataType::uint8;
  const PictureInput input = PictureInput::of({"x", type, shape});
  const P recipe = make_recipe(steps, {}, input);
  Tensor tensor(type, input.shape(*recipe.size));
  preprocess(picture, recipe, input, tensor);
  return {tensor.values<T>().begin(), tensor.values<T>().end()};
}

TEST(Preprocess, CropsWhereTimmAndHuggingFaceDo) {
  struct Case {
    int width, height;                  // Of the picture.
    int covered_width, covered_height;  // The short side is floor(16 / 0.85), the long truncated.
    int even_left, even_top;
    int floor_left, floor_top;
  };
  const std::vector<Case> cases{{40, 40, 18, 18, 1, 1, 1, 1},         {43, 40, 19, 18, 2, 1, 1, 1},
                                {48, 40, 21, 18, 2, 1, 2, 1},         {53, 40, 23, 18, 4, 1, 3, 1},
                                {40, 53, 18, 23, 1, 4, 1, 3},         {5, 7, 18, 25, 1, 4, 1, 4},
                                {900, 1, 16200, 18, 8092, 1, 8092, 1}};
  for (const Case& c : cases) {
    const Picture picture = noise(c.width, c.height);
    const auto check = [&](P::Rounding rounding, int left, int top) {
      const P steps{.crop_fraction = 0.85, .fit = P::Fit::cover, .crop_rounding = rounding};
      EXPECT_EQ(prepared<std::uint8_t>(picture, {1, 16, 16, 3}, steps),
                bytes_of(resize(picture, {c.covered_width, {left, left + 16}},
                                {c.covered_height, {top, top + 16}}, P::Filter::bilinear)))
          << c.width << "x" << c.height;
    };
    check(P::Rounding::to_even, c.even_left, c.even_top);
    check(P::Rounding::down, c.floor_left, c.floor_top);
  }
}

TEST(Preprocess, StretchesOrCoversAnOblongInput) {
  const Picture picture = noise(30, 40);
  EXPECT_EQ(prepared<std::uint8_t>(picture, {1, 8, 12, 3}, {.resize = P::Size{10, 16}}),
            bytes_of(resize(picture, {16, {2, 14}}, {10, {1, 9}}, P::Filter::bilinear)));
  EXPECT_EQ(prepared<std::uint8_t>(picture, {1, 8, 12, 3}, {.fit = P::Fit::cover}),
            bytes_of(resize(picture, {12, {0, 12}}, {16, {4, 12}}, P::Filter::bilinear)));
  EXPECT_EQ(prepared<std::uint8_t>(picture, {1, 7, 11, 3}, {.fit = P::Fit::cover}),
            bytes_of(resize(picture, {11, {0, 11}}, {15, {4, 11}}, P::Filter::bilinear)));
}

TEST(Preprocess, LaysOutAndNormalisesChannels) {
  Picture picture = flat(2, 1, {10, 20, 30});
  picture.pixel(1, 0)[0] = 250;
  const Shape nchw{1, 3, 1, 2};
  const Shape nhwc{1, 1, 2, 3};
  EXPECT_THAT(prepared<float>(picture, nchw, {.scale = 1}), ElementsAre(10, 250, 20, 20, 30, 30));
  EXPECT_THAT(prepared<float>(picture, nhwc, {.scale = 1}), ElementsAre(10, 20, 30, 250, 20, 30));
  EXPECT_THAT(prepared<float>(picture, {1, 1, 1, 2}, {.scale = 1}), ElementsAre(18, 90));
  EXPECT_THAT(prepared<std::uint8_t>(picture, nchw, {.channels = P::Channels::bgr}),
              ElementsAre(30, 30, 20, 20, 10, 250));
  const P caffe{.channels = P::Channels::bgr,
                .scale = 0.5,
                .mean = std::array{1.0, 2.0, 3.0},
                .deviation = std::array{2.0, 4.0, 8.0}};
  EXPECT_THAT(prepared<float>(picture, nhwc, caffe), ElementsAre(7, 2, 0.25, 7, 2, 15.25));
}

TEST(Preprocess, PadsALongStripWithoutMakingItSquare) {
  const Picture strip = flat(1 << 18, 1, {0, 0, 0});
  const P steps{.fit = P::Fit::pad, .filter = P::Filter::box, .fill = std::array{9.0, 9.0, 9.0}};
  EXPECT_EQ(prepared<std::uint8_t>(strip, {1, 1, 8, 8}, steps), Levels(64, 9));
  EXPECT_THAT(
      prepared<std::uint8_t>(strip, {1, 1, 4, 1}, {.fit = P::Fit::contain, .fill = steps.fill}),
      ElementsAre(9, 0, 9, 9));
}

TEST(Preprocess, FloatingPointFiltersRoundOnlyForAUint8Model) {
  Picture picture = flat(2, 1, {0, 0, 0});
  picture.fill({1, 0, 1, 1}, {5, 5, 5});
  const auto near = [](const std::vector<float>& levels) {
    return testing::Pointwise(testing::FloatNear(1e-5F), levels);
  };
  EXPECT_THAT(prepared<float>(picture, {1, 1, 1, 4}, {.filter = P::Filter::linear, .scale = 1}),
              near({0, 1.25, 3.75, 5}));
  EXPECT_THAT(
      prepared<float>(picture, {1, 1, 1, 5}, {.filter = P::Filter::linear_aligned, .scale = 1}),
      near({0, 1.25, 2.5, 3.75, 5}));
  EXPECT_THAT(prepared<std::uint8_t>(picture, {1, 1, 1, 4}, {.filter = P::Filter::linear}),
              ElementsAre(0, 1, 4, 5));
}

TEST(PictureInput, ComesFromTheShape) {
  const std::vector<std::pair<Shape, Shape>> declared_and_fed{
      {{-1, 3, -1, -1}, {1, 3, 5, 7}}, {{-1, -1, -1, 3}, {1, 5, 7, 3}},
      {{4, 1, 5, 7}, {4, 1, 5, 7}},    {{1, 5, 7, 1}, {1, 5, 7, 1}},
      {{1, -1, 5, 7}, {1, 3, 5, 7}},   {{-1, -1, -1, -1}, {1, 3, 5, 7}}};
  for (const auto& [declared, fed] : declared_and_fed) {
    EXPECT_EQ(PictureInput::of({"x", DataType::float32, declared}).shape({5, 7}), fed);
  }
  for (const TensorInfo& input : {TensorInfo{"x", DataType::float32, {1, 784}},
                                  TensorInfo{"x", DataType::float32, {1, 4, 8, 8}},
                                  TensorInfo{"x", DataType::int64, {1, 3, 8, 8}}}) {
    EXPECT_THAT([&] { PictureInput::of(input); },
                fails_with(ErrorCode::unsupported_model, "not a picture of 1 or 3 channels"));
  }
}

}  // namespace
}  // namespace infer::test
