// Any bytes as a picture: through its decoder, frame by frame, and on into a model's input.
#include <zlib.h>

#include <algorithm>
#include <cstdlib>
#include <random>
#include <string>

#include "base/error.h"
#include "base/file.h"
#include "pictures/media/fields.h"
#include "pictures/media/formats.h"
#include "pictures/media/orientation.h"
#include "pictures/media/whole_file.h"
#include "pictures/vision/prepare/recipe.h"
#include "pictures/vision/views/views.h"

namespace infer {
namespace {

using P = Preprocessing;

/// Without this, hardly a mutation would get past a PNG's checksums.
void mend_checksums(std::string& png) {
  const Fields<std::endian::big> file{"PNG", as_bytes(png)};
  for (int64_t at = 8; at + 12 <= std::ssize(png);) {
    const int64_t size = file.number(at, 4);
    if (at + size + 12 > std::ssize(png)) return;
    const uLong sum = crc32_z(0, reinterpret_cast<const Bytef*>(&png[at + 4]), size + 4);
    at += size + 12;
    for (int i = 0; i < 4; ++i) png[at - 1 - i] = static_cast<char>(sum >> (8 * i));
  }
}

void require(bool condition) {
  if (!condition) std::abort();
}

bool same(const Picture& a, const Picture& b) {
  return std::equal(a.pixel(0, 0), a.pixel(0, a.height()), b.pixel(0, 0), b.pixel(0, b.height()));
}

void prepare(FrameSource& source, std::mt19937& random) {
  const auto below = [&](int end) { return static_cast<int>(random() % end); };
  const PictureInput input{.type = below(2) == 0 ? DataType::uint8 : DataType::float32,
                           .channels_last = below(2) == 0,
                           .channels = below(2) == 0 ? 1 : 3,
                           .size = {1 + below(12), 1 + below(12)}};
  const P recipe = make_recipe({.crop_fraction = 1 - 0.2 * below(3),
                                .fit = static_cast<P::Fit>(below(4)),
                                .filter = static_cast<P::Filter>(below(9)),
                                .channels = static_cast<P::Channels>(below(2))},
                               {}, input);
  Tensor tensor(input.type, input.shape(*recipe.size));
  preprocess(source.pick(0, {least_decoded_size(recipe)}), recipe, input, tensor);
  undo_normalization(tensor, recipe, input);
}

void look_at_all(FrameSource& source) {
  const PictureInput input{.type = DataType::float32, .channels = 3, .size = {8, 8}};
  Views views(source, Preparer(input, make_recipe({}, {}, input), false), {0, 32, 1});
  while (const auto view = views.next()) require(view->area.pixels() > 0);
}

void read(const std::string& file) {
  const Format& format = decodable_format(file);
  const auto bytes = ByteSource::of(as_bytes(file));
  const PictureLimits limits{.pixels = 1 << 16, .frames = 16, .duration = std::chrono::seconds(10)};
  const PictureReader::Watch no_watch;
  const auto source = open_whole_file(format, *bytes, limits, no_watch);
  const FrameSource::Header header = source->header();
  std::vector<Picture> frames;
  for (int i = 0; i < (format.codec->is_video ? 1 : header.frames); ++i) {
    const Picture& frame = frames.emplace_back(source->pick(i, {}));
    require(frame.width() * frame.height() <=
            (format.codec->is_video ? limits.pixels : header.width * header.height));
  }
  // Skipping, forward or back, gives what stepping gave.
  std::mt19937 random(std::hash<std::string>{}(file));
  const bool is_composed = format.name == "PNG" || format.name == "GIF" || format.name == "WebP";
  for (int64_t i = 1; is_composed && i < header.frames; ++i) {
    const auto index = static_cast<int>(random() % frames.size());
    require(same(source->pick(index, {}), frames[index]));
  }
  prepare(*source, random);
  look_at_all(*source);
}

}  // namespace
}  // namespace infer

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const auto bytes = std::as_bytes(std::span(data, size));
  const int orientation = infer::exif_orientation(bytes);
  infer::require(orientation >= 1 && orientation <= 8);
  std::string file(infer::as_text(bytes));
  if (infer::picture_format(bytes) == "PNG") infer::mend_checksums(file);
  try {
    infer::read(file);
  } catch (const infer::Error& error) {
    infer::require(error.code() == infer::ErrorCode::bad_image ||
                   error.code() == infer::ErrorCode::limit_exceeded);
  }
  return 0;
}
