#include "support/animations.h"
#include "support/errors.h"

namespace infer::test {
namespace {

constexpr PictureLimits apart{.decoders = Decoders::confined};

TEST(Confined, GivesThePixelsAndErrorsOfThisProcess) {
  const std::string larger_than_the_window = jpeg_file(1500, 1000, bytes_of(noise(1500, 1000)));
  const std::string animation =
      apng_file({flat_layer(9, 7, {1, 2, 3}), flat_layer(4, 4, {200, 0, 0})});
  for (const std::string& file : {larger_than_the_window, animation}) {
    PictureReader here(file);
    PictureReader there(file, apart);
    ASSERT_EQ(there.frames(), here.frames());
    for (int i = here.frames() - 1; i >= 0; --i) {
      EXPECT_EQ(largest_difference(bytes_of(there.frame(i)), bytes_of(here.frame(i))), 0);
    }
    EXPECT_THAT([&] { there.frame(5); }, fails_with(ErrorCode::bad_argument, "no frame 5"));
    EXPECT_THAT(
        [&] { PictureReader(std::string_view(file).substr(0, file.size() / 2), apart).frame(0); },
        fails_with(ErrorCode::bad_image, "truncated"));
  }
}

TEST(Confined, APictureThatTakesTooLongCostsOnlyItself) {
  const std::string file =
      jpeg_file(2000, 1000, bytes_of(noise(2000, 1000)), {.progressive = true});
  PictureLimits hurried = apart;
  hurried.decode_time = std::chrono::milliseconds(1);
  EXPECT_THAT([&] { PictureReader(file, hurried).frame(0); },
              fails_with(ErrorCode::limit_exceeded, "0.001 seconds of decoding"));
  EXPECT_EQ(PictureReader(file, apart).frame(0).width, 2000);
}

TEST(Confined, AWatchStopsTheWork) {
  const std::string file = png_file(noise(8, 8));
  bool has_left = false;
  PictureReader reader(file, apart, [&] {
    if (has_left) throw Error(ErrorCode::io_error, "the client has left");
  });
  EXPECT_EQ(reader.frame(0).width, 8);
  has_left = true;
  EXPECT_THAT([&] { reader.frame(0); }, fails_with(ErrorCode::io_error, "has left"));
}

}  // namespace
}  // namespace infer::test
