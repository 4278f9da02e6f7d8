// Frames, through the public reader, against a plain compositor that keeps an alpha channel.
#include <cmath>
#include <functional>
#include <random>
#include <thread>

#include "base/file.h"
#include "infer/picture.h"
#include "pictures/media/codec_library.h"
#include "pictures/media/frame_source.h"
#include "support/animations.h"
#include "support/errors.h"

#ifdef INFER_WEBP_LIBRARY
#include <webp/encode.h>
#endif
#ifdef INFER_AVIF_LIBRARY
#include <avif/avif.h>
#endif

namespace infer::test {
namespace {

using namespace std::string_literals;
using Layers = std::vector<Layer>;

constexpr int canvas_width = 8;
constexpr int canvas_height = 10;

std::vector<Levels> composed(const Layers& layers) {
  using Canvas = std::array<std::array<double, 4>,
                            std::size_t{canvas_width} * canvas_height>;  // Premultiplied.
  Canvas canvas{};
  std::vector<Levels> frames;
  for (const Layer& layer : layers) {
    Canvas shown = canvas;
    Canvas cleared = canvas;
    for (int i = 0; i < layer.width * layer.height; ++i) {
      const int at = (layer.top + i / layer.width) * canvas_width + layer.left + i % layer.width;
      const double alpha = layer.rgba[i * 4 + 3] / 255.0;
      for (int c = 0; c < 4; ++c) {
        shown[at][c] = (c < 3 ? layer.rgba[i * 4 + c] : 255) * alpha +
                       (layer.blends ? canvas[at][c] * (1 - alpha) : 0);
      }
      cleared[at] = {};
    }
    Levels& frame = frames.emplace_back();
    for (const auto& pixel : shown) {
      for (int c = 0; c < 3; ++c) {
        frame.push_back(static_cast<std::uint8_t>(std::lround(pixel[c] + 255 - pixel[3])));
      }
    }
    if (layer.disposal != Layer::restore) canvas = layer.disposal == Layer::keep ? shown : cleared;
  }
  return frames;
}

struct Container {
  const char* name;
  std::function<std::string(const Layers&)> write;
  bool has_partial_alpha = true;  // And with it, a choice of blending.
  int disposals = 3;
};

Layers random_layers(const Container& container, std::mt19937& random) {
  const auto below = [&](int end) { return static_cast<int>(random() % end); };
  Layers layers(7, {.width = canvas_width, .height = canvas_height});
  for (Layer& layer : layers) {
    if (&layer != layers.data() && below(2) == 0) {
      layer = {2 * below(2), 2 * below(3), 1 + below(6), 1 + below(6)};
    }
    layer.blends = !container.has_partial_alpha || below(2) == 0;
    layer.disposal = static_cast<Layer::Disposal>(below(container.disposals));
    const bool opaque = below(3) == 0;
    for (int i = 0; i < layer.width * layer.height * 4; ++i) {
      const int alpha = container.has_partial_alpha ? 85 * below(4) : 255 * below(2);
      layer.rgba.push_back(static_cast<std::uint8_t>(i % 4 < 3 ? below(256)
                                                     : opaque  ? 255
                                                               : alpha));
    }
  }
  return layers;
}

#ifdef INFER_WEBP_LIBRARY
std::string webp_file(const Layers& layers) {
  const SharedLibrary file(INFER_WEBP_LIBRARY);
  // NOLINTBEGIN(readability-identifier-naming)
  INFER_IMPORT(WebPEncodeLosslessRGBA);
  INFER_IMPORT(WebPFree);
  // NOLINTEND(readability-identifier-naming)
  const auto chunk = [](const char* type, const std::string& contents) {
    return type + little_endian(std::ssize(contents), 4) + contents;
  };
  std::string chunks = chunk("VP8X", "\x12\0\0\0"s + little_endian(canvas_width - 1, 3) +
                                         little_endian(canvas_height - 1, 3)) +
                       chunk("ANIM", "\0\0\xFF\xFF\0\0"s);  // Viewers ignore this red background.
  for (const Layer& layer : layers) {
    std::string frame;
    for (const int n : {layer.left / 2, layer.top / 2, layer.width - 1, layer.height - 1, 250}) {
      frame += little_endian(n, 3);
    }
    frame += static_cast<char>((layer.blends ? 0 : 2) + layer.disposal);
    std::uint8_t* still = nullptr;
    const std::size_t size = WebPEncodeLosslessRGBA(layer.rgba.data(), layer.width, layer.height,
                                                    layer.width * 4, &still);
    chunks += chunk("ANMF", frame.append(still + 12, still + size));
    WebPFree(still);
  }
  return chunk("RIFF", "WEBP" + chunks);
}
#endif

std::vector<Container> containers() {
  return {
      {"PNG", [](const Layers& layers) { return apng_file(layers); }},
#ifdef INFER_GIF_LIBRARY
      {"GIF", [](const Layers& layers) { return gif_file(canvas_width, canvas_height, layers); },
       false},
      {"GIF",
       [](const Layers& layers) { return gif_file(canvas_width, canvas_height, layers, true); },
       false},
#endif
#ifdef INFER_WEBP_LIBRARY
      {"WebP", webp_file, true, 2},
#endif
  };
}

TEST(Animation, FramesAreComposedInWhateverOrderTheyAreRead) {
  std::mt19937 random(1);
  for (const Container& container : containers()) {
    for (int trial = 0; trial < 40; ++trial) {
      const Layers layers = random_layers(container, random);
      const std::vector<Levels> expected = composed(layers);
      const std::string file = container.write(layers);
      PictureReader reader(as_bytes(file));
      ASSERT_EQ(reader.format(), container.name);
      ASSERT_EQ(reader.frames(), 7);
      for (int step = 0; step < 30; ++step) {
        const int index = step < 7 ? step : static_cast<int>(random() % 7);
        // Each blend rounds once.
        ASSERT_LE(largest_difference(bytes_of(reader.frame(index)), expected[index]), 1)
            << container.name << ", trial " << trial << ", frame " << index;
      }
    }
  }
}

std::vector<double> times_of(const std::string& file) {
  PictureReader reader(file);
  FrameSource& source = FrameSource::of(reader);
  source.rewind({});
  std::vector<double> times;
  while (const auto frame = source.next()) {
    if (frame->reading != Reading::usual) continue;
    EXPECT_EQ(frame->index, std::ssize(times));
    times.push_back(frame->seconds);
  }
  return times;
}

TEST(Animation, ASourceGivesTheFramesInOrderWithTheirTimes) {
  for (const Container& container : containers()) {
    const Layers layers(3, flat_layer(canvas_width, canvas_height, {0, 0, 255}));
    EXPECT_THAT(times_of(container.write(layers)), testing::ElementsAre(0, 0.25, 0.5));
  }
}

TEST(Animation, IsCheckedAgainstTheLimitsWhenItIsOpened) {
  for (const Container& container : containers()) {
    const std::string file =
        container.write(Layers(20, flat_layer(canvas_width, canvas_height, {})));
    const auto open = [&](PictureLimits limits) {
      return [&file, limits] { PictureReader(as_bytes(file), limits); };
    };
    open({160, 20, file.size()})();
    const auto refused = [](const char* why) { return fails_with(ErrorCode::limit_exceeded, why); };
    EXPECT_THAT(open({.pixels = 159}), refused("20 frames of 8x10 are past 10 times the limit"));
    EXPECT_THAT(open({.pixels = 79}), refused("8x10 is past the limit of 79 pixels"));
    EXPECT_THAT(open({.frames = 19}), refused("limit of 19 frames"));
    EXPECT_THAT(open({.file_bytes = 99}), refused("limit of 99 bytes"));
    EXPECT_THAT([&] { PictureReader(as_bytes(file)).frame(20); },
                fails_with(ErrorCode::bad_argument, "no frame 20"));
  }
}

TEST(Animation, ACutInALaterFrameIsFoundWhenItIsOpened) {
  for (const Container& container : containers()) {
    const std::string file =
        container.write(Layers(3, flat_layer(canvas_width, canvas_height, {})));
    for (const std::size_t length : {file.size() / 2, file.size() - 14}) {
      EXPECT_THAT([&] { PictureReader(as_bytes(file).first(length)); },
                  fails_with(ErrorCode::bad_image, "truncated"))
          << container.name << ", " << length;
    }
  }
}

TEST(Animation, ADamagedFrameCostsOnlyThoseThatShowIt) {
  Layers layers(4, flat_layer(canvas_width, canvas_height, {1, 2, 3}));
  layers[3].blends = false;
  std::string file = apng_file(layers);
  file[file.find("fdAT") + 9] ^= 1;
  PictureReader reader(as_bytes(file));
  for (const int frame : {0, 1, 2, 3, 2, 0}) {
    if (frame == 1 || frame == 2) {
      EXPECT_THAT([&] { reader.frame(frame); }, fails_with(ErrorCode::bad_image, "checksum"));
    } else {
      EXPECT_EQ(bytes_of(reader.frame(frame)),
                bytes_of(flat(canvas_width, canvas_height, {1, 2, 3})));
    }
  }
}

TEST(Animation, ThePictureThatAnApngHidesIsAFrameOfItsOwn) {
  const std::string file = apng_file({flat_layer(2, 1, {9, 9, 9}), flat_layer(1, 1, {})}, true);
  PictureReader reader(as_bytes(file));
  EXPECT_EQ(bytes_of(reader.frame(0)), Levels(6, 9));
  EXPECT_EQ(bytes_of(reader.frame(1)), (Levels{0, 0, 0, 255, 255, 255}));
}

TEST(Animation, ReadersShareNothingBetweenThreads) {
  std::mt19937 random(2);
  std::vector<std::jthread> threads;
  for (const Container& container : containers()) {
    const Layers layers = random_layers(container, random);
    for (int i = 0; i < 3; ++i) {
      threads.emplace_back([file = container.write(layers), last = composed(layers).back()] {
        EXPECT_LE(largest_difference(bytes_of(PictureReader(as_bytes(file)).frame(6)), last), 1);
      });
    }
  }
}

#ifdef INFER_GIF_LIBRARY
TEST(Gif, TheCanvasHoldsTheFirstFrameAndClipsTheRest) {
  Layer beyond = flat_layer(3, 3, {7, 7, 7});
  beyond.left = 1;
  std::string file = gif_file(0, 0, {flat_layer(2, 1, {}), beyond});
  file.back() = '\0';  // A stray byte, and no trailer.
  PictureReader reader(as_bytes(file));
  EXPECT_EQ(bytes_of(reader.frame(1)), (Levels{0, 0, 0, 7, 7, 7}));
  EXPECT_THAT([&] { PictureReader(as_bytes(file), {.pixels = 8}); },
              fails_with(ErrorCode::limit_exceeded, "3x3"));
}
#endif

#ifdef INFER_AVIF_LIBRARY
TEST(Avif, ASequenceIsReadInAnyOrder) {
  const SharedLibrary file(INFER_AVIF_LIBRARY);
  // NOLINTBEGIN(readability-identifier-naming)
  INFER_IMPORT(avifEncoderCreate);
  INFER_IMPORT(avifEncoderAddImage);
  INFER_IMPORT(avifEncoderFinish);
  INFER_IMPORT(avifEncoderDestroy);
  INFER_IMPORT(avifImageCreate);
  INFER_IMPORT(avifImageDestroy);
  INFER_IMPORT(avifRWDataFree);
  // NOLINTEND(readability-identifier-naming)
  avifEncoder* encoder = avifEncoderCreate();
  encoder->speed = AVIF_SPEED_FASTEST;
  encoder->timescale = 4;
  avifImage* image = avifImageCreate(16, 16, 8, AVIF_PIXEL_FORMAT_YUV400);
  for (int frame = 0; frame < 3; ++frame) {
    Levels luma(256, static_cast<std::uint8_t>(100 * frame));
    image->yuvPlanes[0] = luma.data();
    image->yuvRowBytes[0] = 16;
    ASSERT_EQ(avifEncoderAddImage(encoder, image, 1, 0), AVIF_RESULT_OK);
  }
  avifRWData data{};
  ASSERT_EQ(avifEncoderFinish(encoder, &data), AVIF_RESULT_OK);
  const std::string sequence(data.data, data.data + data.size);
  avifRWDataFree(&data), avifImageDestroy(image), avifEncoderDestroy(encoder);

  PictureReader reader(as_bytes(sequence));
  EXPECT_THAT(times_of(sequence), testing::ElementsAre(0, 0.25, 0.5));
  for (const int frame : {2, 0, 1}) EXPECT_NEAR(reader.frame(frame).data[0], 100 * frame, 4);
  EXPECT_THAT([&] { PictureReader(as_bytes(sequence), {.frames = 2}); },
              fails_with(ErrorCode::limit_exceeded, "limit of 2 frames"));
}
#endif

}  // namespace
}  // namespace infer::test
