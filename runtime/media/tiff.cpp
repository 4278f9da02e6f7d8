#include <tiffio.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdio>
#include <vector>

#include "media/codec_library.h"
#include "media/decoder.h"
#include "media/orientation.h"
#include "media/transparency.h"

namespace infer {
namespace {

struct Libtiff {
  static constexpr std::string_view format = "TIFF";
  SharedLibrary file{INFER_TIFF_LIBRARY};
  INFER_IMPORT(TIFFClientOpenExt);
  INFER_IMPORT(TIFFClose);
  INFER_IMPORT(TIFFCurrentDirOffset);
  INFER_IMPORT(TIFFGetField);
  INFER_IMPORT(TIFFNumberOfDirectories);
  INFER_IMPORT(TIFFOpenOptionsAlloc);
  INFER_IMPORT(TIFFOpenOptionsFree);
  INFER_IMPORT(TIFFOpenOptionsSetErrorHandlerExtR);
  INFER_IMPORT(TIFFOpenOptionsSetWarningHandlerExtR);
  INFER_IMPORT(TIFFReadDirectory);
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

/// Its pages are its frames.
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

    Page largest;
    for (int64_t i = 0; i < directories; ++i) {
      if (i > 0 && lib_.TIFFReadDirectory(tiff_.get()) == 0) fail_with_fault();
      const bool is_picture =
          (tag<std::uint32_t>(TIFFTAG_SUBFILETYPE) & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK)) == 0;
      if (i > 0 && !is_picture) continue;
      const Page& page = pages_.emplace_back(current_page(limits));
      if (page.width * page.height > largest.width * largest.height) largest = page;
    }
    set_header({largest.width, largest.height, std::ssize(pages_)}, largest.orientation, limits);
  }

  Picture decode(int64_t frame, LeastSize /*least*/) override {
    const Page& page = pages_[frame];
    fault_ = {};
    if (lib_.TIFFSetSubDirectory(tiff_.get(), page.offset) == 0) fail_with_fault();
    Picture picture(page.width, page.height);
    const Buffer raster(page.width * page.height * 4);
    static_assert(std::endian::native == std::endian::little);  // Red is a word's lowest byte.
    const auto* rgba = raster.as<std::uint8_t>();
    if (read_raster(page, raster.as<std::uint32_t>())) {
      lay_premultiplied_over_white(rgba, page.width * page.height, picture.pixel(0, 0));
    } else {
      lay_over(Backdrop::white, rgba, page.width * page.height, picture.pixel(0, 0));
    }
    return turn_upright(std::move(picture), page.orientation);
  }

 private:
  using Message = std::array<char, 1024>;  // The size that TIFFRGBAImageBegin demands.

  struct Page {
    std::uint64_t offset = 0;
    int64_t width = 0;
    int64_t height = 0;
    int orientation = upright;
  };

  /// Keeps the first.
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

  /// 0 if the present page lacks it.
  template <typename T>
  [[nodiscard]] T tag(std::uint32_t number) const {
    T value = 0;
    lib_.TIFFGetField(tiff_.get(), number, &value);
    return value;
  }

  [[nodiscard]] Page current_page(const PictureLimits& limits) const {
    const Page page{lib_.TIFFCurrentDirOffset(tiff_.get()), tag<std::uint32_t>(TIFFTAG_IMAGEWIDTH),
                    tag<std::uint32_t>(TIFFTAG_IMAGELENGTH),
                    std::max<int>(tag<std::uint16_t>(TIFFTAG_ORIENTATION), upright)};
    check_limits({page.width, page.height}, limits);
    // libtiff holds a whole tile, with all its samples, however little of it the picture uses.
    constexpr int most_samples = 8;
    constexpr int64_t usual_tile = 1 << 22;
    if (tag<std::uint16_t>(TIFFTAG_SAMPLESPERPIXEL) > most_samples) {
      fail_damaged(Libtiff::format, "it has more channels than a picture");
    }
    const double tile = static_cast<double>(tag<std::uint32_t>(TIFFTAG_TILEWIDTH)) *
                        tag<std::uint32_t>(TIFFTAG_TILELENGTH);
    if (tile > static_cast<double>(std::max(2 * page.width * page.height, usual_tile))) {
      fail_damaged(Libtiff::format, "its tiles are far larger than the picture");
    }
    return page;
  }

  /// Reads the present page as it is stored, and returns whether it is multiplied by its alpha.
  bool read_raster(const Page& page, std::uint32_t* raster) {
    fault_ = {};
    TIFFRGBAImage image{};
    if (lib_.TIFFRGBAImageBegin(&image, tiff_.get(), /*stoponerr=*/1, fault_.data()) == 0) {
      fail_with_fault();
    }
    image.req_orientation = image.orientation;  // libtiff can mirror, but not turn.
    const int done = lib_.TIFFRGBAImageGet(&image, raster, static_cast<std::uint32_t>(page.width),
                                           static_cast<std::uint32_t>(page.height));
    // It multiplies every kind but grey that is interleaved with its alpha.
    const bool is_straight = image.alpha == EXTRASAMPLE_UNASSALPHA && image.isContig != 0 &&
                             image.photometric <= PHOTOMETRIC_MINISBLACK;
    lib_.TIFFRGBAImageEnd(&image);
    if (done == 0 || fault_[0] != '\0') fail_with_fault();
    return !is_straight;
  }

  const Libtiff& lib_ = loaded<Libtiff>();
  Source source_;
  Message fault_{};
  std::unique_ptr<TIFF, void (*)(TIFF*)> tiff_{nullptr, lib_.TIFFClose};
  std::vector<Page> pages_;
};

}  // namespace

std::unique_ptr<Decoder> open_tiff(Encoded bytes, const PictureLimits& limits) {
  return std::make_unique<Tiff>(bytes, limits);
}

}  // namespace infer
