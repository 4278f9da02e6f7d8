// libpng knows nothing of APNG. So the chunks are sorted here, and libpng reads each frame as a PNG
// of its own, which holds only the chunks that decide a pixel.
#include <fmt/core.h>
#include <png.h>
#include <zlib.h>

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>

#include "base/file.h"
#include "pictures/media/animation.h"
#include "pictures/media/fields.h"

namespace infer {
namespace {

constexpr std::string_view png_name = "PNG";
constexpr int64_t signature_size = 8;
using Numbers = Fields<std::endian::big>;

constexpr std::string_view colouring_types[] = {"IHDR", "PLTE", "tRNS", "cICP",
                                                "iCCP", "sRGB", "gAMA", "cHRM"};

bool holds_pixels(std::string_view type) { return type == "IDAT" || type == "fdAT"; }

struct Chunk {
  std::string_view type;
  Numbers contents;
  Encoded whole;  ///< With the length and type before, and the checksum after.

  static Chunk first_of(Encoded bytes) {
    const Numbers file{png_name, bytes};
    const int64_t size = file.number(0, 4);
    return {as_text(file.at(4, 4)), {png_name, file.at(8, size)}, file.at(0, size + 12)};
  }

  [[nodiscard]] bool is_sound() const {
    const auto* checked = reinterpret_cast<const Bytef*>(type.data());
    return std::cmp_equal(crc32_z(0, checked, whole.size() - 8),
                          Numbers{png_name, whole.last(4)}.number(0, 4));
  }

  void check() const {
    if (!is_sound()) fail_damaged(png_name, "a chunk fails its checksum");
  }
};

std::string big_endian(int64_t number) {
  std::string bytes(4, '\0');
  png_save_uint_32(reinterpret_cast<png_bytep>(bytes.data()), static_cast<png_uint_32>(number));
  return bytes;
}

/// A frame as a PNG. Its checksums are void: the true ones are checked as the chunks are taken.
class FrameStream {
 public:
  FrameStream(std::string head, Encoded chunks, std::string tail)
      : framing_(std::move(head)),
        piece_(as_bytes(framing_)),
        chunks_(chunks),
        tail_(std::move(tail)) {}

  static void read(png_structp png, png_bytep into, std::size_t count) {
    auto& stream = *static_cast<FrameStream*>(png_get_io_ptr(png));
    while (count > 0) {
      while (stream.piece_.empty()) stream.advance();
      const std::size_t part = std::min(count, stream.piece_.size());
      into = std::copy_n(reinterpret_cast<png_const_bytep>(stream.piece_.data()), part, into);
      stream.piece_ = stream.piece_.subspan(part);
      count -= part;
    }
  }

 private:
  void advance() {
    piece_ = std::exchange(pixels_, {});
    if (!piece_.empty()) return;
    if (chunks_.empty() && !tail_.empty()) {
      piece_ = as_bytes(framing_ = std::exchange(tail_, {}));
      return;
    }
    const Chunk chunk = Chunk::first_of(chunks_);
    chunks_ = chunks_.subspan(chunk.whole.size());
    if (!holds_pixels(chunk.type)) return;
    chunk.check();
    const int64_t sequence_number = chunk.type == "fdAT" ? 4 : 0;
    const int64_t size = std::max<int64_t>(std::ssize(chunk.contents.bytes) - sequence_number, 0);
    // It takes the checksum that follows as well, to stand in for the new chunk's.
    pixels_ = chunk.whole.last(size + 4);
    framing_ = big_endian(size) + "IDAT";
    piece_ = as_bytes(framing_);
  }

  std::string framing_;
  Encoded piece_;   // Being read.
  Encoded pixels_;  // Next.
  Encoded chunks_;  // The rest.
  std::string tail_;
};

struct PngContext {
  PngContext()
      : png(png_create_read_struct(PNG_LIBPNG_VER_STRING, nullptr, throw_error, ignore_warning)),
        info(png_create_info_struct(png)) {}
  PngContext(const PngContext&) = delete;
  PngContext& operator=(const PngContext&) = delete;
  ~PngContext() { png_destroy_read_struct(&png, &info, nullptr); }

  [[noreturn]] static void throw_error(png_structp /*png*/, png_const_charp message) {
    fail_damaged(png_name, message);
  }
  static void ignore_warning(png_structp /*png*/, png_const_charp /*message*/) {}

  png_structp png;
  png_infop info;
};

class Png final : public Animation {
 public:
  /// `clips` reads samples of 16 bits as Pillow converts grey ones: all above 255 are white.
  Png(Encoded bytes, const PictureLimits& limits, bool clips = false)
      : clips_(clips),
        signature_(bytes.first(signature_size)),
        header_chunk_(Chunk::first_of(bytes.subspan(signature_size))),
        is_apples_(header_chunk_.type == "CgBI") {
    if (is_apples_)
      header_chunk_ = Chunk::first_of(bytes.subspan(signature_size + header_chunk_.whole.size()));
    if (header_chunk_.type != "IHDR" || header_chunk_.contents.bytes.size() != 13) {
      fail_damaged(png_name, "it does not start with its header");
    }
    const Layer whole{.width = header_chunk_.contents.number(0, 4),
                      .height = header_chunk_.contents.number(4, 4),
                      .blend = is_apples_ ? Blend::replace_premultiplied : Blend::replace};
    check_limits({whole.width, whole.height}, limits);
    header_chunk_.check();
    sort_chunks(bytes.subspan(signature_size), whole, limits);
    std::vector<ColourSpace> stated = colour_spaces();
    if (!stated.empty()) {
      notes_.colours = std::move(stated.front());
      notes_.other_colours.assign(stated.begin() + 1, stated.end());
    }
    set_canvas(whole.width, whole.height, limits);
    const bool is_deep_grey = header_chunk_.contents.number(8, 1) == 16 &&
                              header_chunk_.contents.number(9, 1) == PNG_COLOR_TYPE_GRAY;
    if (is_deep_grey && !clips)
      add_rival(Reading::clipped, std::make_unique<Png>(bytes, limits, true));
  }

 private:
  /// Finds the layers, and the chunks that bear on them.
  void sort_chunks(Encoded rest, const Layer& whole, const PictureLimits& limits) {
    int64_t frames_to_come = 0;
    // A picture that precedes its animation is all that some viewers show, so it is a frame too.
    Layer layer = whole;
    const auto end_layer = [&] {
      if (!layer.data.empty()) add_layer(layer, limits);
    };
    bool has_pixels = false;
    while (const std::optional<Chunk> chunk = next_chunk(rest)) {
      if (chunk->type == (layers().empty() ? "IDAT" : "fdAT")) {
        layer.data = {layer.data.empty() ? chunk->whole.data() : layer.data.data(), rest.data()};
        has_pixels = true;
      } else if (chunk->type == "fcTL" && frames_to_come > 0) {
        end_layer();
        layer = controlled_layer(*chunk, whole);
        if (!has_pixels && layer.area().pixels() < whole.area().pixels()) {
          dispute_ = "its first frame is smaller than the picture";
          layer = {.width = whole.width, .height = whole.height, .seconds = layer.seconds};
        }
        --frames_to_come;
      } else if (chunk->type == "fcTL" && !layers().empty()) {
        fail_damaged(png_name, "it has more frames than it announces");
      } else if (chunk->type == "eXIf") {
        notes_.orientations.add(exif_orientation(chunk->contents.bytes), !has_pixels);
      } else if (chunk->type == "acTL" && !has_pixels && frames_to_come == 0) {
        chunk->check();
        frames_to_come = chunk->contents.number(0, 4);
        check_limits({whole.width, whole.height, frames_to_come}, limits);
        layer.disposal = Disposal::clear;
      } else if (holds_pixels(chunk->type) || chunk->type == "acTL") {
        dispute_ = fmt::format("its {} chunk is out of place", chunk->type);
      } else if (std::ranges::count(colouring_types, chunk->type) > 0) {
        keep_colouring(*chunk, has_pixels);
      }
    }
    if (frames_to_come > 0 || layer.data.empty()) fail_truncated(png_name);
    end_layer();
  }

  /// As in libpng and in browsers, the first chunk of a type counts, if it is in its place.
  void keep_colouring(const Chunk& chunk, bool follows_pixels) {
    const bool is_needed = chunk.type == "PLTE" || chunk.type == "tRNS";
    if (is_needed && !follows_pixels) chunk.check();
    const bool is_indexed = header_chunk_.contents.number(9, 1) == PNG_COLOR_TYPE_PALETTE;
    const Chunk* first = colouring(chunk.type);
    if (first != nullptr && std::ranges::equal(first->whole, chunk.whole)) return;
    if (first != nullptr) {
      dispute_ = fmt::format("it has two {} chunks", chunk.type);
    } else if (follows_pixels ||
               (chunk.type == "tRNS" && is_indexed && colouring("PLTE") == nullptr)) {
      dispute_ = fmt::format("its {} chunk is out of place", chunk.type);
    } else {
      colouring_.push_back(chunk);
    }
  }

  [[nodiscard]] const Chunk* colouring(std::string_view type) const {
    const auto found = std::ranges::find(colouring_, type, &Chunk::type);
    return found != colouring_.end() ? &*found : nullptr;
  }

  /// All that the chunks say, in the specification's order of precedence. Browsers pass over a
  /// chunk that they cannot use, and some other readers do not, so such chunks come last.
  [[nodiscard]] std::vector<ColourSpace> colour_spaces() {
    std::vector<ColourSpace> usable;
    std::vector<ColourSpace> others;
    const auto chunk_of = [&](std::string_view type, int64_t least_size) {
      const Chunk* chunk = colouring(type);
      return chunk != nullptr && std::ssize(chunk->contents.bytes) >= least_size ? chunk : nullptr;
    };
    const auto add = [&](const Chunk& chunk, ColourSpace colours, bool is_usable = true) {
      (is_usable && chunk.is_sound() ? usable : others).push_back(std::move(colours));
    };
    if (const Chunk* chunk = chunk_of("cICP", 4)) {
      const auto code = [&](int64_t i) { return static_cast<int>(chunk->contents.number(i, 1)); };
      add(*chunk, ColourSpace::from_codes(code(0), code(1)),
          ColourSpace::are_codes_defined(code(0), code(1)) && code(2) == 0);
    }
    if (const Chunk* chunk = chunk_of("iCCP", 0)) {
      std::string profile = unpack(chunk->contents.bytes);
      if (!profile.empty()) add(*chunk, {.profile = std::move(profile)});
    }
    if (const Chunk* chunk = chunk_of("sRGB", 0)) add(*chunk, {});

    const auto fraction = [](const Chunk& chunk, int64_t i) {
      return static_cast<double>(chunk.contents.number(4 * i, 4)) / PNG_FP_1;
    };
    const Chunk* gamma = chunk_of("gAMA", 4);
    ColourSpace curve;
    // Writers put 1/2.2 for sRGB.
    if (gamma != nullptr && fraction(*gamma, 0) > 0 &&
        std::abs(fraction(*gamma, 0) - 0.4545) > 0.01) {
      curve = {.curve = ColourSpace::Curve::power, .exponent = 1 / fraction(*gamma, 0)};
    }
    if (const Chunk* chunk = chunk_of("cHRM", 32)) {
      ColourSpace both = curve;
      for (int64_t i = 0; double& value : both.primaries.emplace()) value = fraction(*chunk, i++);
      add(*chunk, both);
      others.push_back({.primaries = both.primaries});
    }
    if (gamma != nullptr) add(*gamma, curve);
    if (usable.empty() && !others.empty()) usable.emplace_back();
    usable.insert(usable.end(), others.begin(), others.end());
    return usable;
  }

  /// The profile of an iCCP chunk, which follows a name and the method of compression.
  std::string unpack(Encoded chunk) {
    constexpr std::size_t largest = std::size_t{8} << 20U;
    const Encoded packed = chunk.subspan(std::min(as_text(chunk).find('\0') + 2, chunk.size()));
    for (std::size_t room = std::size_t{8} << 10U; room <= largest; room *= 4) {
      std::string profile(room, '\0');
      uLongf size = room;
      const int status = uncompress(reinterpret_cast<Bytef*>(profile.data()), &size,
                                    reinterpret_cast<const Bytef*>(packed.data()), packed.size());
      if (status == Z_MEM_ERROR) throw std::bad_alloc();
      if (status != Z_BUF_ERROR) return profile.substr(0, size);
    }
    dispute_ = "its colour profile is past 8 MiB";
    return {};
  }

  /// What follows the pixels may be missing or damaged, so the chunks end at the first that is not
  /// whole, unless that holds pixels.
  static std::optional<Chunk> next_chunk(Encoded& rest) {
    if (rest.size() < 8) return std::nullopt;
    const bool is_whole = Numbers{png_name, rest}.number(0, 4) + 12 <= std::ssize(rest);
    if (!is_whole && !holds_pixels(as_text(rest.subspan(4, 4)))) return std::nullopt;
    const Chunk chunk = Chunk::first_of(rest);
    rest = rest.subspan(chunk.whole.size());
    return chunk.type != "IEND" ? std::optional(chunk) : std::nullopt;
  }

  static Layer controlled_layer(const Chunk& chunk, const Layer& whole) {
    chunk.check();
    const Numbers& control = chunk.contents;
    const int64_t disposal = control.number(24, 1);
    const int64_t ticks_a_second = control.number(22, 2) != 0 ? control.number(22, 2) : 100;
    const Layer layer{.left = control.number(12, 4),
                      .top = control.number(16, 4),
                      .width = control.number(4, 4),
                      .height = control.number(8, 4),
                      .blend = control.number(25, 1) == 0 ? Blend::replace : Blend::over,
                      .disposal = disposal == 1   ? Disposal::clear
                                  : disposal == 2 ? Disposal::restore
                                                  : Disposal::keep,
                      .seconds = static_cast<double>(control.number(20, 2)) /
                                 static_cast<double>(ticks_a_second)};
    if (layer.left + layer.width > whole.width || layer.top + layer.height > whole.height) {
      fail_damaged(png_name, "a frame lies outside the picture");
    }
    return layer;
  }

  /// All that precedes a layer's pixels.
  [[nodiscard]] std::string head_of(const Layer& layer) const {
    const std::string_view header = as_text(header_chunk_.whole);
    std::string head(as_text(signature_));
    head.append(header.substr(0, 8)).append(big_endian(layer.width));
    head.append(big_endian(layer.height)).append(header.substr(16));
    for (const std::string_view type : {"PLTE", "tRNS"}) {
      if (const Chunk* chunk = colouring(type)) head.append(as_text(chunk->whole));
    }
    return is_apples_ ? head + big_endian(2) + "IDAT\x78\x01" + big_endian(0) : head;
  }

  static void clip_row(png_structp /*png*/, png_row_infop row, png_bytep samples) {
    for (std::size_t i = 0; i < std::size_t{row->width} * row->channels; ++i) {
      samples[i] = samples[2 * i] > 0 ? 255 : samples[2 * i + 1];
    }
  }

  void draw(int64_t frame, Picture& canvas) override {
    const Layer& layer = layers()[frame];
    FrameStream stream(head_of(layer), layer.data,
                       is_apples_ ? big_endian(4) + "IDAT" + big_endian(0) + big_endian(0) : "");
    const PngContext context;
    if (context.info == nullptr) throw std::bad_alloc();
    png_structp png = context.png;
    png_set_read_fn(png, &stream, FrameStream::read);
    png_set_crc_action(png, PNG_CRC_QUIET_USE, PNG_CRC_QUIET_USE);
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);      // Ours are checked.
    png_set_option(png, PNG_MAXIMUM_INFLATE_WINDOW, PNG_OPTION_ON);  // Some writers understate it.
#ifdef PNG_IGNORE_ADLER32
    if (is_apples_) png_set_option(png, PNG_IGNORE_ADLER32, PNG_OPTION_ON);
#endif
    png_read_info(png, context.info);
    if (is_apples_) png_set_bgr(png);
    png_set_expand(png);
    if (clips_) {
      png_set_read_user_transform_fn(png, clip_row);
      png_set_user_transform_info(png, nullptr, 8, 0);
    } else {
      png_set_scale_16(png);
    }
    png_set_gray_to_rgb(png);
    const int passes = png_set_interlace_handling(png);
    png_read_update_info(png, context.info);

    if (png_get_channels(png, context.info) == Picture::channels) {
      for (int64_t row = 0; row < passes * layer.height; ++row) {
        png_read_row(png, canvas.pixel(layer.left, layer.top + row % layer.height), nullptr);
      }
      canvas.fill_alpha(layer.area(), 255);
      return;
    }
    // Each pass of an interlaced picture adds to the rows of the one before, so those are all kept.
    const int64_t row_bytes = layer.width * 4;
    const Buffer rows(passes > 1 ? row_bytes * layer.height : row_bytes);
    for (int pass = 1; pass <= passes; ++pass) {
      for (int64_t y = 0; y < layer.height; ++y) {
        std::uint8_t* row = rows.as<std::uint8_t>() + (passes > 1 ? y * row_bytes : 0);
        png_read_row(png, row, nullptr);
        if (pass == passes) paint(layer, y, row, canvas);
      }
    }
  }

  bool clips_;
  Encoded signature_;
  Chunk header_chunk_;
  /// Xcode's form has no zlib header or checksum, and its pixels are BGR, multiplied by their
  /// alpha.
  bool is_apples_;
  std::vector<Chunk> colouring_;
};

}  // namespace

constinit const Codec png_codec{open_whole<Png>};

}  // namespace infer
