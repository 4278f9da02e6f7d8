// The forms of BMP and TIFF that tests/reference cannot have Pillow write.
#include <map>

#include "base/file.h"
#include "support/animations.h"
#include "support/errors.h"

namespace infer::test {
namespace {

using namespace std::string_literals;

struct Bmp {
  int depth = 0;
  int compression = 0;
  std::string table{};  // Masks or a palette.
  std::string pixels{};
  int height = 2;
  int header_size = 40;

  /// It is two pixels wide.
  [[nodiscard]] std::string file() const {
    const int side = header_size == 12 ? 2 : 4;
    std::string header = little_endian(header_size, 4) + little_endian(2, side) +
                         little_endian(height, side) + little_endian(1, 2) +
                         little_endian(depth, 2) + little_endian(compression, 4);
    header.resize(std::min(header_size, 40));
    header += table;
    header.resize(std::max<std::size_t>(header.size(), header_size));
    return "BM" + little_endian(0, 8) + little_endian(14 + std::ssize(header), 4) + header + pixels;
  }
};

TEST(Bmp, EveryKindShowsAsInAViewer) {
  // Red and green above blue and white, but stored from the bottom.
  const Levels shown{255, 0, 0, 0, 255, 0, 0, 0, 255, 255, 255, 255};
  const std::string palette = "\0\0\xFF\0\0\xFF\0\0\xFF\0\0\0\xFF\xFF\xFF\0"s;
  const std::string masks = "\xFF\0\0\0\0\xFF\0\0\0\0\xFF\0\0\0\0\xFF"s;
  const std::map<std::string, Bmp> kinds{
      {"2 bits", {2, 0, palette, "\xB0\0\0\0\x10"s}},
      {"4 bits, from the top", {4, 0, palette, "\x01\0\0\0\x23"s, -2}},
      {"OS/2", {8, 0, "\0\0\xFF\0\xFF\0\xFF\0\0\xFF\xFF\xFF"s, "\2\3\0\0\0\1"s, 2, 12}},
      {"runs of 8 bits, with a gap", {8, 1, palette, "\1\2\0\2\1\0\0\0\0\3\0\1\1\0"s}},
      {"runs of 4 bits", {4, 2, palette, "\2\x23\0\0\x09\x01"s}},
      {"555", {16, 0, "", "\x1F\0\xFF\x7F\0\x7C\xE0\3"s}},
      {"565", {16, 3, "\0\xF8\0\0\xE0\7\0\0\x1F\0\0\0"s, "\x1F\0\xFF\xFF\0\xF8\xE0\7"s}},
      {"32 bits, padded", {32, 0, "", "\xFF\0\0\1\xFF\xFF\xFF\2\0\0\xFF\3\0\xFF\0\4"s}},
      {"alpha", {32, 3, masks, "\0\0\xFF\xFF\1\2\3\0\xFF\0\0\xFF\0\xFF\0\xFF"s, 2, 124}},
      {"unused alpha", {32, 3, masks, "\0\0\xFF\0\xFF\xFF\xFF\0\xFF\0\0\0\0\xFF\0\0"s, 2, 108}}};
  for (const auto& kind : kinds) {
    const std::string file = kind.second.file();
    EXPECT_EQ(bytes_of(decoded(file)), shown) << kind.first;
    for (std::size_t length = 18; length < file.size(); ++length) {
      ASSERT_THAT([&] { decoded(file.substr(0, length)); },
                  fails_with(ErrorCode::bad_image, "truncated"))
          << kind.first << ", " << length;
    }
  }
  EXPECT_THAT([] { decoded(Bmp{0, 4}.file()); }, fails_with(ErrorCode::bad_image, "compression"));
  EXPECT_THAT([] { decoded(Bmp{.depth = 24, .height = INT32_MIN}.file()); },
              fails_with(ErrorCode::limit_exceeded, "2x2147483648"));
}

#ifdef INFER_TIFF_LIBRARY
using Tags = std::map<int, int>;
enum Tag {
  subfile = 254,
  width = 256,
  height = 257,
  orientation = 274,
  samples = 277,
  extra = 338
};

/// Pages of grey, which all start with the same samples.
std::string tiff_file(const std::string& stored, const std::vector<Tags>& pages) {
  std::string file = "II*\0"s + little_endian(8 + std::ssize(stored), 4) + stored;
  for (const Tags& page : pages) {
    Tags tags = page;
    tags.insert({{258, 8}, {262, 1}, {273, 8}, {279, static_cast<int>(stored.size())}});
    file += little_endian(std::ssize(tags), 2);
    for (const auto& [tag, value] : tags) {
      file += little_endian(tag, 2) + "\4\0\1\0\0\0"s + little_endian(value, 4);
    }
    file += little_endian(&page == &pages.back() ? 0 : std::ssize(file) + 4, 4);
  }
  return file;
}

TEST(Tiff, PagesAreFramesButThumbnailsAreNot) {
  const std::string file =
      tiff_file("\1\2\3\0"s, {{{width, 1}, {height, 1}},
                              {{width, 2}, {height, 1}, {subfile, 1}},
                              {{width, 3}, {height, 1}, {orientation, 8}},
                              {{width, 2}, {height, 1}, {samples, 2}, {extra, 2}}});
  PictureReader reader(as_bytes(file));
  EXPECT_EQ(reader.frames(), 3);
  EXPECT_EQ(reader.width(), 1);
  EXPECT_EQ(reader.height(), 3);
  EXPECT_EQ(bytes_of(reader.frame(1)), (Levels{3, 3, 3, 2, 2, 2, 1, 1, 1}));
  EXPECT_EQ(bytes_of(reader.frame(2)), (Levels{253, 253, 253, 255, 255, 255}));
  EXPECT_EQ(bytes_of(reader.frame(0)), (Levels{1, 1, 1}));
  EXPECT_THAT([&] { PictureReader(as_bytes(file), {.pixels = 2}); },
              fails_with(ErrorCode::limit_exceeded, "3x1"));
  EXPECT_THAT([&] { PictureReader(as_bytes(file), {.frames = 2}); },
              fails_with(ErrorCode::limit_exceeded, "2 frames"));
  EXPECT_THAT([&] { PictureReader(as_bytes(file).first(file.size() - 20)); },
              fails_with(ErrorCode::bad_image, "truncated"));
}

TEST(Tiff, ASmallPictureCannotAskForMuchMemory) {
  const auto read = [](Tags tags) {
    tags.insert({{width, 1}, {height, 1}});
    return [file = tiff_file("\0\0"s, {tags})] { decoded(file); };
  };
  EXPECT_THAT(read({{322, 1 << 15}, {323, 1 << 15}}),
              fails_with(ErrorCode::limit_exceeded, "tiles"));
  EXPECT_THAT(read({{samples, 60000}}), fails_with(ErrorCode::bad_image, "channels"));
}
#endif

}  // namespace
}  // namespace infer::test
