#include <fmt/core.h>
#include <tiffio.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdio>
#include <map>
#include <vector>

#include "pictures/media/codec_library.h"
#include "pictures/media/decoder.h"
#include "pictures/media/tiff_samples.h"

namespace infer {
namespace {

struct Libtiff {
  static constexpr std::string_view format = "TIFF";
  SharedLibrary file = SharedLibrary::of_system(INFER_TIFF_LIBRARY);
  INFER_IMPORT(TIFFClientOpenExt);
  INFER_IMPORT(TIFFClose);
  INFER_IMPORT(TIFFCurrentDirOffset);
  INFER_IMPORT(TIFFGetField);
  INFER_IMPORT(TIFFGetFieldDefaulted);
  INFER_IMPORT(TIFFNumberOfDirectories);
  INFER_IMPORT(TIFFOpenOptionsAlloc);
  INFER_IMPORT(TIFFOpenOptionsFree);
  INFER_IMPORT(TIFFOpenOptionsSetErrorHandlerExtR);
  INFER_IMPORT(TIFFOpenOptionsSetWarningHandlerExtR);
  INFER_IMPORT(TIFFReadDirectory);
  INFER_IMPORT(TIFFReadEncodedStrip);
  INFER_IMPORT(TIFFReadEncodedTile);
  INFER_IMPORT(TIFFRGBAImageBegin);
  INFER_IMPORT(TIFFRGBAImageEnd);
  INFER_IMPORT(TIFFRGBAImageGet);
  INFER_IMPORT(TIFFSetSubDirectory);
};

bool mentions(std::string_view message, std::initializer_list<std::string_view> phrases) {
  return std::ranges::any_of(phrases, [&](std::string_view phrase) {
    return message.find(phrase) != std::string_view::npos;
  });
}

/// Bytes in memory, as the file that libtiff reads.
struct Source {
  Encoded bytes;
  toff_t position = 0;

  static Source& of(thandle_t handle) { return *static_cast<Source*>(handle); }

  static tmsize_t read(thandle_t handle, void* into, tmsize_t size) {
    auto& [bytes, position] = of(handle);
    const Encoded rest = bytes.subspan(std::min<toff_t>(position, bytes.size()));
    const tmsize_t count = std::min<tmsize_t>(size, std::ssize(rest));
    std::copy_n(rest.begin(), count, static_cast<std::byte*>(into));
    position += count;
    return count;
  }
  static tmsize_t write(thandle_t /*handle*/, void* /*from*/, tmsize_t /*size*/) { return -1; }
  static toff_t seek(thandle_t handle, toff_t offset, int whence) {
    auto& [bytes, position] = of(handle);
    return position = offset + (whence == SEEK_CUR   ? position
                                : whence == SEEK_END ? bytes.size()
                                                     : 0);
  }
  static int close(thandle_t /*handle*/) { return 0; }
  static toff_t size(thandle_t handle) { return of(handle).bytes.size(); }
  /// Spares a copy of each strip. libtiff does not write to a map.
  static int map(thandle_t handle, void** start, toff_t* length) {
    *start = const_cast<std::byte*>(of(handle).bytes.data());
    *length = size(handle);
    return 1;
  }
  static void unmap(thandle_t /*handle*/, void* /*start*/, toff_t /*length*/) {}
};

/// Its pages are its frames. Those that call themselves thumbnails or masks, and those that hang
/// below a page, are asides.
class Tiff final : public Decoder {
 public:
  Tiff(Encoded bytes, const PictureLimits& limits) : source_{bytes} {
    const std::unique_ptr<TIFFOpenOptions, void (*)(TIFFOpenOptions*)> options(
        lib_.TIFFOpenOptionsAlloc(), lib_.TIFFOpenOptionsFree);
    if (!options) throw std::bad_alloc();
    lib_.TIFFOpenOptionsSetErrorHandlerExtR(options.get(), note_error, &fault_);
    lib_.TIFFOpenOptionsSetWarningHandlerExtR(options.get(), note_warning, &fault_);
    // "O" leaves the tables of strips unread until they are needed.
    tiff_.reset(lib_.TIFFClientOpenExt("file", "rO", &source_, Source::read, Source::write,
                                       Source::seek, Source::close, Source::size, Source::map,
                                       Source::unmap, options.get()));
    if (!tiff_) fail_with_fault();
    fault_ = {};  // Tags that it could do without.
    const int64_t directories = lib_.TIFFNumberOfDirectories(tiff_.get());
    if (fault_[0] != '\0') fail_with_fault();
    if (directories > limits.frames) fail_frame_limit(limits);

    if (has_tag(TIFFTAG_DNGVERSION)) {
      fail_damaged(Libtiff::format, "it is a camera raw file, which must be developed first");
    }

    Page largest;
    std::vector<std::uint64_t> below;
    for (int64_t i = 0; i < directories; ++i) {
      if (i > 0 && lib_.TIFFReadDirectory(tiff_.get()) == 0) fail_with_fault();
      const bool is_picture = i == 0 || (tag<std::uint32_t>(TIFFTAG_SUBFILETYPE) &
                                         (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK)) == 0;
      const Page& page = (is_picture ? pages_ : asides_).emplace_back(current_page(limits));
      if (is_picture && page.width * page.height > largest.width * largest.height) largest = page;
      add_offsets_below(below, limits);
    }
    for (std::size_t i = 0; i < below.size(); ++i) {  // NOLINT(modernize-loop-convert): it grows.
      turn_to(below[i]);
      asides_.push_back(current_page(limits));
      add_offsets_below(below, limits);
    }
    set_header({largest.width, largest.height, std::ssize(pages_)}, largest.orientation, limits);
  }

  Picture decode(int64_t frame, LeastSize /*least*/) override {
    const Page& page = pages_[frame];
    return read(page, /*heeds_alpha=*/page.extra != EXTRASAMPLE_UNSPECIFIED);
  }

  Notes notes(int64_t frame) override {
    const Page& page = pages_[frame];
    Notes notes{colours_of(page)};
    const bool is_unspecified = page.extra == EXTRASAMPLE_UNSPECIFIED;
    if (is_unspecified || (page.extra && notes.colours.has_inks)) {
      notes.asides.push_back({Reading::alternative,
                              [&, is_unspecified] { return read(page, is_unspecified); },
                              notes.colours});
    }
    if (page.is_deep_grey) {
      notes.asides.push_back({Reading::clipped, [&] { return read(page, false, /*clips=*/true); }});
    }
    for (const Page& aside : std::span(asides_).first(frame == 0 ? asides_.size() : 0)) {
      notes.asides.push_back(
          {Reading::thumbnail, [&] { return read(aside, true); }, {.has_inks = aside.has_inks}});
    }
    return notes;
  }

 private:
  using Message = std::array<char, 1024>;  // The size that TIFFRGBAImageBegin demands.

  struct Page {
    std::uint64_t offset = 0;
    int64_t width = 0;
    int64_t height = 0;
    int orientation = upright;
    std::optional<std::uint16_t> extra{};  ///< What the channel after the colours is.
    bool has_inks = false;
    bool is_deep_grey = false;  ///< Pillow converts such levels to 8 bits by clipping them at 255.
  };

  /// Keeps the first message.
  [[gnu::format(printf, 4, 0)]] static int note_error(TIFF* /*tiff*/, void* fault,
                                                      const char* /*module*/, const char* text,
                                                      va_list arguments) {
    Message& message = *static_cast<Message*>(fault);
    if (message[0] == '\0') std::vsnprintf(message.data(), message.size(), text, arguments);
    return 1;
  }

  /// The JPEG and fax decoders only warn of pixels that they had to make up.
  [[gnu::format(printf, 4, 0)]] static int note_warning(TIFF* /*tiff*/, void* fault,
                                                        const char* /*module*/, const char* text,
                                                        va_list arguments) {
    Message warning{};
    std::vsnprintf(warning.data(), warning.size(), text, arguments);
    Message& message = *static_cast<Message*>(fault);
    if (message[0] == '\0' &&
        mentions(warning.data(),
                 {"remature", "bad Huffman", "length mismatch", "Improper JPEG strip"})) {
      message = warning;
    }
    return 1;
  }

  [[noreturn]] void fail_with_fault() const {
    const std::string_view message = fault_.data();
    if (mentions(message,
                 {"not read TIFF", "Error fetching directory", "Read error", "Not enough data"})) {
      fail_truncated(Libtiff::format);
    }
    fail_damaged(Libtiff::format, message.empty() ? "its data is damaged" : message);
  }

  /// 0 if the present page lacks the tag.
  template <typename T>
  [[nodiscard]] T tag(std::uint32_t number) const {
    T value = 0;
    lib_.TIFFGetField(tiff_.get(), number, &value);
    return value;
  }

  /// For a tag that has a default.
  template <typename T = std::uint16_t>
  [[nodiscard]] T setting(std::uint32_t number) const {
    T value = 0;
    lib_.TIFFGetFieldDefaulted(tiff_.get(), number, &value);
    return value;
  }

  /// For a tag of the present page that is a list.
  template <typename T, typename Count = std::uint16_t>
  [[nodiscard]] std::span<const T> list(std::uint32_t number) const {
    Count count = 0;
    const T* values = nullptr;
    lib_.TIFFGetField(tiff_.get(), number, &count, &values);
    return {values, count};
  }

  [[nodiscard]] bool has_tag(std::uint32_t number) const { return tag<void*>(number) != nullptr; }

  void turn_to(std::uint64_t offset) {
    fault_ = {};
    if (lib_.TIFFSetSubDirectory(tiff_.get(), offset) == 0) fail_with_fault();
  }

  void add_offsets_below(std::vector<std::uint64_t>& offsets, const PictureLimits& limits) const {
    std::ranges::copy_if(list<std::uint64_t>(TIFFTAG_SUBIFD), std::back_inserter(offsets),
                         [](std::uint64_t offset) { return offset != 0; });
    if (std::ssize(offsets) > limits.frames) fail_frame_limit(limits);
  }

  ColourSpace colours_of(const Page& page) {
    if (lib_.TIFFCurrentDirOffset(tiff_.get()) != page.offset) turn_to(page.offset);
    const auto profile = list<char, std::uint32_t>(TIFFTAG_ICCPROFILE);
    return {.profile = {profile.begin(), profile.end()}, .has_inks = page.has_inks};
  }

  [[nodiscard]] Page current_page(const PictureLimits& limits) {
    Page page{lib_.TIFFCurrentDirOffset(tiff_.get()), tag<std::uint32_t>(TIFFTAG_IMAGEWIDTH),
              tag<std::uint32_t>(TIFFTAG_IMAGELENGTH),
              std::max<int>(tag<std::uint16_t>(TIFFTAG_ORIENTATION), upright)};
    check_limits({page.width, page.height}, limits);
    page.has_inks = tag<std::uint16_t>(TIFFTAG_PHOTOMETRIC) == PHOTOMETRIC_SEPARATED;
    page.is_deep_grey = tag<std::uint16_t>(TIFFTAG_PHOTOMETRIC) <= PHOTOMETRIC_MINISBLACK &&
                        setting(TIFFTAG_BITSPERSAMPLE) > 8;
    if (const auto extras = list<std::uint16_t>(TIFFTAG_EXTRASAMPLES); !extras.empty()) {
      page.extra = extras[0];
    }
    // libtiff decodes a whole tile, with all its samples, however little of it the picture uses.
    constexpr int most_samples = 8;
    constexpr double usual_tile = 1 << 22;
    if (tag<std::uint16_t>(TIFFTAG_SAMPLESPERPIXEL) > most_samples) {
      fail_damaged(Libtiff::format, "it has more channels than a picture");
    }
    const auto tiled = [&](int64_t length, std::uint32_t side) {
      return static_cast<double>(round_up(length, std::max(tag<std::uint32_t>(side), 1U)));
    };
    const double decoded =
        tiled(page.width, TIFFTAG_TILEWIDTH) * tiled(page.height, TIFFTAG_TILELENGTH);
    if (decoded > 4 * static_cast<double>(page.width * page.height) + usual_tile) {
      fail(ErrorCode::limit_exceeded, "the TIFF is too costly: its tiles are far larger than it");
    }
    check_work(work_ += decoded, limits);
    return page;
  }

  /// Describes the present page. Nothing where only libtiff knows the colours, as of YCbCr.
  [[nodiscard]] std::optional<TiffSamples> samples() const {
    using enum TiffSamples::Colours;
    using enum TiffSamples::Numbers;
    const std::map<int, TiffSamples::Colours> known{
        {PHOTOMETRIC_MINISBLACK, grey}, {PHOTOMETRIC_MINISWHITE, inverted_grey},
        {PHOTOMETRIC_MASK, grey},       {PHOTOMETRIC_PALETTE, palette},
        {PHOTOMETRIC_RGB, rgb},         {PHOTOMETRIC_SEPARATED, inks},
        {PHOTOMETRIC_CIELAB, lab},      {PHOTOMETRIC_ICCLAB, icc_lab}};
    std::uint16_t meaning = PHOTOMETRIC_YCBCR;
    lib_.TIFFGetField(tiff_.get(), TIFFTAG_PHOTOMETRIC, &meaning);
    if (!known.contains(meaning) || setting(TIFFTAG_COMPRESSION) == COMPRESSION_OJPEG)
      return std::nullopt;
    const int format = setting(TIFFTAG_SAMPLEFORMAT);
    TiffSamples found{known.at(meaning),
                      format == SAMPLEFORMAT_IEEEFP ? real
                      : format == SAMPLEFORMAT_INT  ? integer
                                                    : natural,
                      setting(TIFFTAG_BITSPERSAMPLE)};
    const int count = setting(TIFFTAG_SAMPLESPERPIXEL);
    if (found.colours == lab && count == 1) found.colours = grey;
    if (format > SAMPLEFORMAT_VOID || !found.is_readable() || count < found.channels() ||
        (found.colours == inks && setting(TIFFTAG_INKSET) != INKSET_CMYK)) {
      fail_damaged(
          Libtiff::format,
          fmt::format("{} samples of {} bits, of format {} and photometric {}, are not supported",
                      count, found.bits, format, meaning));
    }
    if (found.colours == palette) found.palette = read_palette(1 << found.bits);
    return found;
  }

  [[nodiscard]] std::vector<Colour> read_palette(int count) const {
    std::array<const std::uint16_t*, 3> levels{};
    if (lib_.TIFFGetField(tiff_.get(), TIFFTAG_COLORMAP, levels.data(), &levels[1], &levels[2]) ==
        0) {
      fail_damaged(Libtiff::format, "it lacks its palette");
    }
    const bool has_bytes = std::ranges::all_of(levels, [&](const std::uint16_t* channel) {
      return std::ranges::max(std::span(channel, count)) < 256;  // As old writers left it.
    });
    std::vector<Colour> palette(count);
    for (int i = 0; i < 3 * count; ++i)
      palette[i / 3][i % 3] =
          static_cast<std::uint8_t>(levels[i % 3][i / 3] / (has_bytes ? 1 : 256));
    return palette;
  }

  /// Calls `use(x, y, samples)` for each run of pixels, which have the first `channels` samples
  /// each.
  void for_each_run(const Page& page, const TiffSamples& samples, int channels,
                    const std::function<void(int64_t, int64_t, std::span<const float>)>& use) {
    const bool is_tiled = tag<std::uint32_t>(TIFFTAG_TILEWIDTH) > 0;
    const int64_t width = is_tiled ? tag<std::uint32_t>(TIFFTAG_TILEWIDTH) : page.width;
    const int64_t height = std::max<int64_t>(
        1, is_tiled ? tag<std::uint32_t>(TIFFTAG_TILELENGTH)
                    : std::min<int64_t>(setting<std::uint32_t>(TIFFTAG_ROWSPERSTRIP), page.height));
    const int planes = setting(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE ? channels : 1;
    const int step = setting(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE
                         ? 1
                         : setting(TIFFTAG_SAMPLESPERPIXEL);
    const int64_t row_bytes = divide_up(width * step * samples.bits, 8);
    const int64_t across = divide_up(page.width, width);
    const int64_t pieces = across * divide_up(page.height, height);
    const Buffer stored(planes * height * row_bytes);
    std::vector<float> run;
    for (int64_t piece = 0; piece < pieces; ++piece) {
      const int64_t left = piece % across * width;
      const int64_t top = piece / across * height;
      const int64_t rows = std::min(height, page.height - top);
      for (int plane = 0; plane < planes; ++plane) {
        const tmsize_t size = (is_tiled ? height : rows) * row_bytes;
        const tmsize_t got = (is_tiled ? lib_.TIFFReadEncodedTile : lib_.TIFFReadEncodedStrip)(
            tiff_.get(), static_cast<std::uint32_t>(plane * pieces + piece),
            stored.data() + plane * height * row_bytes, size);
        if (got != size || fault_[0] != '\0') fail_with_fault();
      }
      const int64_t count = std::min(width, page.width - left);
      run.resize(count * channels);
      for (int64_t y = 0; y < rows; ++y) {
        for (int c = 0; c < channels; ++c) {
          const std::byte* row = stored.data() + (c % planes * height + y) * row_bytes;
          for (int64_t x = 0; x < count; ++x)
            run[x * channels + c] = samples.at(row, x * step + c / planes);
        }
        use(left, top + y, run);
      }
    }
  }

  /// Editors store reals from 0 to 1. Instruments store counts, which viewers stretch.
  void find_range(const Page& page, TiffSamples& samples) {
    float lowest = HUGE_VALF;
    float highest = -HUGE_VALF;
    int64_t outside = 0;
    for_each_run(page, samples, samples.channels(),
                 [&](int64_t, int64_t, std::span<const float> run) {
                   for (const float value : run) {
                     if (!std::isfinite(value) || value == 0) continue;
                     lowest = std::min(lowest, value);
                     highest = std::max(highest, value);
                     outside += value < 0 || value > 1 ? 1 : -1;
                   }
                 });
    if (outside <= 0) return;
    samples.black = std::min(lowest, 0.0F);
    samples.white =
        samples.black == 0 && highest > 128 && highest <= 255 ? 255 : std::max(highest, 0.0F);
  }

  Picture read(const Page& page, bool heeds_alpha, bool clips = false) {
    turn_to(page.offset);
    fault_ = {};
    std::optional<TiffSamples> known = samples();
    Picture picture(page.width, page.height);
    if (known) {
      if (clips) {
        known->clip_to_bytes();
      } else if (known->numbers == TiffSamples::Numbers::real) {
        find_range(page, *known);
      }
      read_samples(page, *known, heeds_alpha && page.extra, picture);
    } else {
      const Buffer raster(page.width * page.height * 4);
      read_raster(page, raster.as<std::uint32_t>());
      static_assert(std::endian::native == std::endian::little);  // Red is a word's lowest byte.
      picture.put(0, 0, raster.as<std::uint8_t>(), page.width * page.height,
                  Blend::replace_premultiplied);
    }
    if (page.has_inks) picture.writable_alpha(0, 0);
    return turn_upright(std::move(picture), page.orientation);
  }

  /// Inks leave no place for alpha, so they are laid over white.
  void read_samples(const Page& page, const TiffSamples& samples, bool has_alpha,
                    Picture& picture) {
    has_alpha = has_alpha && setting(TIFFTAG_SAMPLESPERPIXEL) > samples.channels();
    const int channels = samples.channels() + (has_alpha ? 1 : 0);
    const bool is_multiplied = has_alpha && page.extra == EXTRASAMPLE_ASSOCALPHA && !page.has_inks;
    std::vector<std::array<std::uint8_t, 4>> pixels;
    for_each_run(page, samples, channels, [&](int64_t x, int64_t y, std::span<const float> run) {
      pixels.clear();
      for (; !run.empty(); run = run.subspan(channels)) {
        auto& pixel = pixels.emplace_back(samples.pixel(run.data()));
        if (!has_alpha) continue;
        const int alpha = level_of(run[channels - 1]);
        if (!page.has_inks) pixel[3] = static_cast<std::uint8_t>(alpha);
        for (int i = 0; page.has_inks && i < 4; ++i)
          pixel[i] = static_cast<std::uint8_t>(255 - (255 - pixel[i]) * alpha / 255);
      }
      picture.put(x, y, pixels[0].data(), std::ssize(pixels),
                  is_multiplied ? Blend::replace_premultiplied : Blend::replace);
    });
  }

  /// Reads the present page as it is stored.
  void read_raster(const Page& page, std::uint32_t* raster) {
    fault_ = {};
    TIFFRGBAImage image{};
    if (lib_.TIFFRGBAImageBegin(&image, tiff_.get(), /*stoponerr=*/1, fault_.data()) == 0) {
      fail_with_fault();
    }
    image.req_orientation = image.orientation;  // libtiff can mirror, but not turn.
    const int done = lib_.TIFFRGBAImageGet(&image, raster, static_cast<std::uint32_t>(page.width),
                                           static_cast<std::uint32_t>(page.height));
    lib_.TIFFRGBAImageEnd(&image);
    if (done == 0 || fault_[0] != '\0') fail_with_fault();
  }

  const Libtiff& lib_ = loaded<Libtiff>();
  Source source_;
  Message fault_{};
  std::unique_ptr<TIFF, void (*)(TIFF*)> tiff_{nullptr, lib_.TIFFClose};
  std::vector<Page> pages_;
  std::vector<Page> asides_;
  double work_ = 0;
};

}  // namespace

constinit const Codec tiff_codec{open_whole<Tiff>, load<Libtiff>};

}  // namespace infer
