// Pictures for tests, and their files.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "pictures/media/decoder.h"

namespace infer::test {

using Levels = std::vector<std::uint8_t>;

/// Noise with many pure blacks and whites, so that filters overshoot. tests/vision/resize_cases.py
/// makes the same.
Picture noise(int64_t width, int64_t height);
Picture flat(int64_t width, int64_t height, Colour colour);
Levels bytes_of(const Picture& picture);
Levels bytes_of(const Pixels& pixels);
/// 256 if their lengths differ.
int largest_difference(const Levels& a, const Levels& b);

/// A file's first frame, over white.
Picture decoded(std::string_view file, const PictureLimits& limits = {.pixels = 1 << 20},
                LeastSize least = {});

struct JpegOptions {
  int channels = 3;  ///< 1 is grey and 4 is CMYK.
  bool progressive = false;
  bool ycck = false;  ///< Stores CMYK as Photoshop does.
  int restart_interval = 0;
  std::string exif{};
  bool arithmetic = false;
};
/// At the best quality, and without subsampling.
std::string jpeg_file(int width, int height, Levels samples, const JpegOptions& options = {});

struct PngOptions {
  enum Type { grey = 0, rgb = 2, indexed = 3, grey_alpha = 4, rgba = 6 };
  Type type = rgb;
  int depth = 8;
  bool interlaced = false;
  Levels palette{};
  Levels transparency{};  ///< The contents of a tRNS chunk.
  std::string exif{};
  bool exif_last = false;  ///< Puts it after the pixels.
};
/// `rows` are packed as in the file.
std::string png_file(int width, int height, Levels rows, const PngOptions& options = {});
std::string png_file(const Picture& picture);

}  // namespace infer::test
