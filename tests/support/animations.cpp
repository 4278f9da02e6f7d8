#include "support/animations.h"

#include <zlib.h>

#include <algorithm>

namespace infer::test {
namespace {

using namespace std::string_literals;

std::string big_endian(int64_t number) {
  std::string bytes = little_endian(number, 4);
  std::ranges::reverse(bytes);
  return bytes;
}

std::string png_chunk(const std::string& type, const std::string& contents) {
  const std::string body = type + contents;
  const uLong sum = crc32_z(0, reinterpret_cast<const Bytef*>(body.data()), body.size());
  return big_endian(std::ssize(contents)) + body + big_endian(static_cast<int64_t>(sum));
}

/// With 7 bits an index and a clear code before each, every code is one byte.
std::string gif_layer(const Layer& layer, bool interlaced) {
  constexpr char transparent = 127;
  std::vector<std::string> colours;
  std::string codes;
  const auto add_rows = [&](int first, int step) {
    for (int64_t y = first; y < layer.height; y += step) {
      for (int x = 0; x < layer.width; ++x) {
        const std::uint8_t* pixel = &layer.rgba[(y * layer.width + x) * 4];
        const std::string colour(pixel, pixel + 3);
        const auto index = std::ranges::find(colours, colour) - colours.begin();
        if (index == std::ssize(colours)) colours.push_back(colour);
        codes += {'\2', '\x80', pixel[3] == 0 ? transparent : static_cast<char>(index)};
      }
    }
  };
  if (interlaced) {
    add_rows(0, 8), add_rows(4, 8), add_rows(2, 4), add_rows(1, 2);
  } else {
    add_rows(0, 1);
  }
  const int flags =
      (layer.disposal + 1) * 4 + (codes.find(transparent) != std::string::npos ? 1 : 0);
  std::string file =
      "!\xF9\4" + little_endian(flags, 1) + little_endian(25, 2) + transparent + "\0,"s;
  for (const int number : {layer.left, layer.top, layer.width, layer.height}) {
    file += little_endian(number, 2);
  }
  file += interlaced ? '\xC6' : '\x86';
  colours.resize(128, "???");
  for (const std::string& colour : colours) file += colour;
  return file + '\7' + codes + "\1\x81\0"s;
}

}  // namespace

Layer flat_layer(int width, int height, Colour colour) {
  Layer layer{.width = width, .height = height};
  for (int i = 0; i < width * height; ++i) {
    layer.rgba.insert(layer.rgba.end(), {colour[0], colour[1], colour[2], 255});
  }
  return layer;
}

std::string little_endian(int64_t number, int size) {
  std::string bytes;
  for (int i = 0; i < size; ++i) bytes += static_cast<char>(number >> (8 * i));
  return bytes;
}

std::string gif_file(int width, int height, const std::vector<Layer>& layers, bool interlaced) {
  std::string file = "GIF89a" + little_endian(width, 2) + little_endian(height, 5);
  for (const Layer& layer : layers) file += gif_layer(layer, interlaced);
  return file + ';';
}

std::string apng_file(const std::vector<Layer>& layers, bool hidden) {
  constexpr std::size_t head_size = 33;  // The signature and the header.
  std::string file;
  int sequence = 0;
  for (const Layer& layer : layers) {
    const std::string png =
        png_file(layer.width, layer.height, layer.rgba, {.type = PngOptions::rgba});
    const bool first = file.empty();
    if (first) {
      file = png.substr(0, head_size) +
             png_chunk("acTL", big_endian(std::ssize(layers) - (hidden ? 1 : 0)) + big_endian(0));
    }
    if (!first || !hidden) {
      std::string control;
      for (const int number : {sequence++, layer.width, layer.height, layer.left, layer.top}) {
        control += big_endian(number);
      }
      control += "\0\2\0\10"s;
      control += {static_cast<char>(layer.disposal), static_cast<char>(layer.blends)};
      file += png_chunk("fcTL", control);
    }
    // It is one chunk, before the last. Here it becomes two.
    const std::string pixels = png.substr(head_size + 8, png.size() - head_size - 24);
    for (const std::string& part : {pixels.substr(0, 5), pixels.substr(5)}) {
      file += first ? png_chunk("IDAT", part) : png_chunk("fdAT", big_endian(sequence++) + part);
    }
  }
  return file + png_chunk("IEND", "");
}

}  // namespace infer::test
