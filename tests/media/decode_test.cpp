#include <algorithm>
#include <random>

#include "base/error.h"
#include "base/file.h"
#include "infer/classifier.h"
#include "pictures/media/codec_library.h"
#include "pictures/media/orientation.h"
#include "pictures/vision/prepare/resize.h"
#include "support/errors.h"
#include "support/pictures.h"
#include "support/scratch_folder.h"

namespace infer::test {
namespace {

using namespace std::string_literals;

Levels as_rgb(const Levels& greys) {
  Levels rgb;
  for (const std::uint8_t grey : greys) rgb.insert(rgb.end(), 3, grey);
  return rgb;
}

std::string noisy_jpeg(const JpegOptions& options = {}) {
  return jpeg_file(19, 11, bytes_of(noise(19, 11)), options);
}

/// A TIFF header and a directory of two entries, of which the second is the orientation.
std::string exif(int orientation, bool big_endian, int value_size = 2) {
  std::string data = big_endian ? "MM" : "II";
  const auto put = [&](int value, int size) {
    for (int i = 0; i < size; ++i) {
      data += static_cast<char>(value >> (8 * (big_endian ? size - 1 - i : i)));
    }
  };
  put(42, 2), put(8, 4), put(2, 2);
  put(0x0100, 2), put(4, 2), put(1, 4), put(3, 4);
  put(0x0112, 2), put(value_size == 2 ? 3 : 4, 2), put(1, 4), put(orientation, value_size);
  return data.append(8 - value_size, '\0');
}

TEST(Jpeg, ShrinksAsFarAsTheUprightPictureStaysLargeEnough) {
  const auto width_for = [](int orientation, int least_height, int least_width) {
    const std::string file =
        jpeg_file(65, 32, bytes_of(noise(65, 32)), {.exif = exif(orientation, false)});
    return decoded(file, {}, Extent{least_width, least_height}).width();
  };
  EXPECT_EQ(width_for(1, 1, 1), 9);
  EXPECT_EQ(width_for(1, 8, 16), 17);
  EXPECT_EQ(width_for(1, 9, 16), 33);
  EXPECT_EQ(width_for(1, 8, 17), 33);
  EXPECT_EQ(width_for(1, 99, 99), 65);
  EXPECT_EQ(width_for(6, 16, 8), 8);
  EXPECT_EQ(width_for(6, 8, 16), 16);
}

TEST(Jpeg, AShrunkPictureIsSampledWhereTheWholeOneIs) {
  // Steep ramps, whose last pixels cover a block of 8 only in part: a slip of a pixel shows.
  Levels ramps;
  for (int y = 0; y < 65; ++y) {
    for (int x = 0; x < 82; ++x)
      ramps.insert(ramps.end(),
                   {static_cast<std::uint8_t>(3 * x), static_cast<std::uint8_t>(3 * y), 128});
  }
  for (int orientation = 1; orientation <= 8; ++orientation) {
    const std::string file = jpeg_file(82, 65, ramps, {.exif = exif(orientation, false)});
    const auto middle = [](const Picture& picture) {
      return bytes_of(resize(picture, {4, {1, 3}}, {4, {1, 3}}, Preprocessing::Filter::bilinear));
    };
    const Picture shrunk = decoded(file, {}, {{8, 8}});
    ASSERT_EQ(shrunk.width() * shrunk.height(), 11 * 9);
    EXPECT_LE(largest_difference(middle(shrunk), middle(decoded(file))), 2) << orientation;
  }
}

TEST(Orientation, AllEightAreTurnedUpright) {
  const Levels stored{10, 20, 30, 40, 50, 60};  // Three wide and two high.
  const std::vector<Levels> shown{{10, 20, 30, 40, 50, 60}, {30, 20, 10, 60, 50, 40},
                                  {60, 50, 40, 30, 20, 10}, {40, 50, 60, 10, 20, 30},
                                  {10, 40, 20, 50, 30, 60}, {40, 10, 50, 20, 60, 30},
                                  {60, 30, 50, 20, 40, 10}, {30, 60, 20, 50, 10, 40}};
  for (int orientation = 1; orientation <= 8; ++orientation) {
    for (const std::string& tag : {exif(orientation, false), exif(orientation, true),
                                   exif(orientation, false, 4), exif(orientation, true, 4)}) {
      for (const std::string& file :
           {jpeg_file(3, 2, stored, {.channels = 1, .exif = tag}),
            png_file(3, 2, stored, {.type = PngOptions::grey, .exif = tag}),
            png_file(3, 2, stored, {.type = PngOptions::grey, .exif = tag, .exif_last = true})}) {
        SCOPED_TRACE(
            fmt::format("{} in {}, {:.2}", orientation, picture_format(as_bytes(file)), tag));
        const Picture picture = decoded(file);
        EXPECT_EQ(picture.width(), orientation < 5 ? 3 : 2);
        EXPECT_EQ(PictureReader(as_bytes(file)).width(), picture.width());
        EXPECT_LE(largest_difference(bytes_of(picture), as_rgb(shown[orientation - 1])), 2);
      }
    }
  }
}

TEST(Orientation, OppositeTurnsCancelOnALargePicture) {
  EXPECT_EQ(bytes_of(turn_upright(turn_upright(noise(261, 130), 6), 8)), bytes_of(noise(261, 130)));
}

TEST(Orientation, DamagedDataMeansUpright) {
  const std::string whole = exif(6, true);
  std::vector<std::string> damaged{exif(0, true), exif(9, false), "MM\0*\xFF\xFF\xFF\xFF"s,
                                   "II*\0\x08\0\0\0\xFF\xFF"s, "no EXIF at all"};
  for (std::size_t length = 1; length < 32; ++length) damaged.push_back(whole.substr(0, length));
  const Levels upright_pixels = bytes_of(decoded(noisy_jpeg()));
  for (const std::string& tag : damaged) {
    EXPECT_EQ(bytes_of(decoded(noisy_jpeg({.exif = tag}))), upright_pixels);
    EXPECT_EQ(decoded(png_file(2, 1, Levels(6), {.exif = tag})).width(), 2);
  }
}

TEST(Jpeg, EveryCodingGivesTheSamePixels) {
  const Levels baseline = bytes_of(decoded(noisy_jpeg()));
  EXPECT_LE(largest_difference(baseline, bytes_of(noise(19, 11))), 4);
  EXPECT_EQ(bytes_of(decoded(noisy_jpeg({.progressive = true}))), baseline);
  EXPECT_EQ(bytes_of(decoded(noisy_jpeg({.arithmetic = true}))), baseline);
}

TEST(Jpeg, CmykBecomesRgb) {
  // Stored as complements: no ink, cyan, black, and yellow with half black.
  const Levels inks{255, 255, 255, 255, 0, 255, 255, 255, 255, 255, 255, 0, 255, 255, 0, 128};
  const Levels shown{255, 255, 255, 0, 255, 255, 0, 0, 0, 128, 128, 0};
  for (const bool ycck : {false, true}) {
    const std::string file = jpeg_file(2, 2, inks, {.channels = 4, .ycck = ycck});
    EXPECT_LE(largest_difference(bytes_of(decoded(file)), shown), 4) << ycck;
  }
}

TEST(Jpeg, OnlyTheEndMarkerMayBeMissing) {
  for (const JpegOptions& options :
       {JpegOptions{}, JpegOptions{.progressive = true}, JpegOptions{.restart_interval = 2},
        JpegOptions{.progressive = true, .restart_interval = 2}}) {
    const std::string file = noisy_jpeg(options);
    const std::size_t end_marker = file.size() - 2;
    for (std::size_t length = 3; length < end_marker; ++length) {
      ASSERT_THAT([&] { decoded(file.substr(0, length)); },
                  fails_with(ErrorCode::bad_image, "truncated"))
          << length << " of " << file.size();
    }
    EXPECT_THAT([&] { decoded(file.substr(0, file.size() - 99).append(9999, '\0')); },
                fails_with(ErrorCode::bad_image, "truncated"));
    EXPECT_EQ(bytes_of(decoded(file + std::string(99, '\0'))), bytes_of(decoded(file)));
    EXPECT_EQ(bytes_of(decoded(file.substr(0, end_marker))), bytes_of(decoded(file)));
  }
}

TEST(Jpeg, StrayBytesCostNoPixel) {
  const std::string file = noisy_jpeg();
  for (const std::size_t at : {file.find("\xFF\xDB"), file.size() - 2, file.size()}) {
    EXPECT_EQ(bytes_of(decoded(std::string(file).insert(at, "stray"))), bytes_of(decoded(file)));
  }
}

TEST(Png, EveryKindShowsAsInAViewer) {
  using P = PngOptions;
  struct Case {
    const char* name;
    P options;
    Levels row;  // Of two pixels.
    Levels shown;
  };
  const Levels palette{1, 2, 3, 0, 100, 200};
  const std::vector<Case> cases{
      {"RGB", {}, {1, 2, 3, 4, 5, 6}, {1, 2, 3, 4, 5, 6}},
      {"grey", {P::grey}, {7, 200}, as_rgb({7, 200})},
      {"1-bit grey", {P::grey, 1}, {0x40}, as_rgb({0, 255})},
      {"16-bit grey", {P::grey, 16}, {0x80, 0x80, 0x01, 0xFF}, as_rgb({128, 2})},
      {"16-bit RGB", {P::rgb, 16}, {1, 1, 2, 2, 3, 3, 4, 4, 5, 5, 6, 6}, {1, 2, 3, 4, 5, 6}},
      {"palette", {P::indexed, 4, false, palette}, {0x10}, {0, 100, 200, 1, 2, 3}},
      {"palette, tRNS", {P::indexed, 8, false, palette, {0}}, {0, 1}, {255, 255, 255, 0, 100, 200}},
      {"grey, tRNS", {P::grey, 8, false, {}, {0, 7}}, {7, 8}, as_rgb({255, 8})},
      {"RGB, tRNS",
       {P::rgb, 8, false, {}, {0, 1, 0, 2, 0, 3}},
       {1, 2, 3, 1, 2, 4},
       {255, 255, 255, 1, 2, 4}},
      {"RGBA", {P::rgba}, {9, 9, 9, 0, 0, 100, 255, 128}, {255, 255, 255, 127, 177, 255}},
      {"grey, alpha", {P::grey_alpha}, {0, 51, 9, 255}, as_rgb({204, 9})},
      {"16-bit alpha", {P::grey_alpha, 16}, {0, 0, 51, 51, 9, 9, 255, 255}, as_rgb({204, 9})}};
  for (const Case& c : cases) {
    EXPECT_EQ(bytes_of(decoded(png_file(2, 1, c.row, c.options))), c.shown) << c.name;
  }
}

TEST(Png, InterlacingChangesNoPixel) {
  const Levels rows = bytes_of(noise(12, 11));
  EXPECT_EQ(bytes_of(decoded(png_file(12, 11, rows, {.interlaced = true}))), rows);
  EXPECT_EQ(
      bytes_of(decoded(png_file(9, 11, rows, {.type = PngOptions::rgba, .interlaced = true}))),
      bytes_of(decoded(png_file(9, 11, rows, {.type = PngOptions::rgba}))));
}

TEST(Png, OnlyTheEndChunkMayBeMissing) {
  const std::string file = png_file(noise(9, 7));
  const std::size_t end_chunk = file.size() - 12;
  for (std::size_t length = 8; length < end_chunk; ++length) {
    ASSERT_THAT([&] { decoded(file.substr(0, length)); },
                fails_with(ErrorCode::bad_image, "truncated"))
        << length;
  }
  EXPECT_EQ(bytes_of(decoded(file.substr(0, end_chunk))), bytes_of(noise(9, 7)));
  EXPECT_EQ(bytes_of(decoded(file + "stray")), bytes_of(noise(9, 7)));
}

TEST(Png, DamagedPixelsAreRefused) {
  std::string file = png_file(noise(9, 7));
  file[file.size() / 2] ^= 1;
  EXPECT_THAT([&] { decoded(file); }, fails_with(ErrorCode::bad_image, "PNG cannot be decoded"));
}

TEST(Decode, RandomDamageGivesAPictureOrAnError) {
  std::mt19937 random(1);
  for (const std::string& whole : {noisy_jpeg({.exif = exif(6, true)}),
                                   noisy_jpeg({.progressive = true}), png_file(noise(9, 7))}) {
    for (int trial = 0; trial < 200; ++trial) {
      std::string file = whole;
      file[random() % file.size()] = static_cast<char>(random());
      try {
        EXPECT_GT(decoded(file).width(), 0);
      } catch (const Error& error) {
        EXPECT_THAT(error.code(), testing::AnyOf(ErrorCode::bad_image, ErrorCode::limit_exceeded));
      }
    }
  }
}

TEST(Decode, ThePixelLimitIsExact) {
  for (const std::string& file : {noisy_jpeg(), png_file(noise(19, 11))}) {
    EXPECT_EQ(decoded(file, {209}).height(), 11);
    EXPECT_THAT([&] { decoded(file, {208}); },
                fails_with(ErrorCode::limit_exceeded, "19x11 is past the limit of 208 pixels"));
  }
}

TEST(Decode, ALongStripIsRefusedThoughItHasFewPixels) {
  EXPECT_THAT(
      [] { decoded("BM12345678\x36\0\0\0\x28\0\0\0\1\0\x10\0\1\0\0\0"s, {}); },
      fails_with(ErrorCode::limit_exceeded, "1048577x1 is past the limit of 1048576 pixels a"));
}

struct Absent {
  static constexpr std::string_view format = "Odd";
  SharedLibrary file{"libinfer-absent.so"};
};

TEST(Decode, AnAbsentLibraryIsThePicturesError) {
  EXPECT_THAT([] { loaded<Absent>(); }, fails_with(ErrorCode::bad_image, "libinfer-absent.so"));
}

TEST(Decode, TheContentNamesTheFormat) {
  ScratchFolder folder;
  const std::string png = png_file(noise(3, 2));
  EXPECT_EQ(PictureReader::open(folder.write("a.jpg", png)).format(), "PNG");

  const std::vector<std::pair<std::string, std::string>> refusals{
      {"", "the file is empty"},
      {"\n<!DOCTYPE html><html>", "an HTML page"},
      {"version https://git-lfs.github.com/spec/v1\n", "a Git LFS pointer"},
      {"BMW is no picture", "not a JPEG, PNG"},
      {"\xFF\xD8", "not a JPEG, PNG"}};
  for (const auto& refusal : refusals) {
    const auto refused = fails_with(ErrorCode::bad_image, refusal.second);
    EXPECT_THAT([&] { decoded(refusal.first); }, refused);
    EXPECT_THAT([&] { PictureReader::open(folder.write("a.png", refusal.first)); }, refused);
  }
}

}  // namespace
}  // namespace infer::test
