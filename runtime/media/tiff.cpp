#include <tiffio.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdio>
#include <vector>

#include "media/codec_library.h"
#include "media/decoder.h"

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
  INFER_IMPORT(TIFFSetField);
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
    return read(pages_[frame], /*takes_any_channel_as_alpha=*/false);
  }

  Notes notes(int64_t frame) override {
    const Page& page = pages_[frame];
    Notes notes{colours_of(page)};
    if (page.extra == EXTRASAMPLE_UNSPECIFIED) {
      notes.asides.push_back(
          {Reading::alternative, [&] { return read(page, true); }, notes.colours});
    }
    for (const Page& aside : std::span(asides_).first(frame == 0 ? asides_.size() : 0)) {
      notes.asides.push_back({Reading::thumbnail, [&] { return read(aside, true); }});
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
    return {.profile = {profile.begin(), profile.end()}};
  }

  [[nodiscard]] Page current_page(const PictureLimits& limits) {
    Page page{lib_.TIFFCurrentDirOffset(tiff_.get()), tag<std::uint32_t>(TIFFTAG_IMAGEWIDTH),
              tag<std::uint32_t>(TIFFTAG_IMAGELENGTH),
              std::max<int>(tag<std::uint16_t>(TIFFTAG_ORIENTATION), upright)};
    check_limits({page.width, page.height}, limits);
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

  Picture read(const Page& page, bool takes_any_channel_as_alpha) {
    turn_to(page.offset);
    if (page.extra == EXTRASAMPLE_UNASSALPHA) {
      // Told that the colours are multiplied by their alpha already, libtiff leaves them whole.
      const auto extras = list<std::uint16_t>(TIFFTAG_EXTRASAMPLES);
      std::vector told(extras.begin(), extras.end());
      told[0] = EXTRASAMPLE_ASSOCALPHA;
      lib_.TIFFSetField(tiff_.get(), TIFFTAG_EXTRASAMPLES, static_cast<int>(told.size()),
                        told.data());
    }
    const Buffer raster(page.width * page.height * 4);
    read_raster(page, raster.as<std::uint32_t>());
    static_assert(std::endian::native == std::endian::little);  // Red is a word's lowest byte.
    Picture picture(page.width, page.height);
    picture.put(
        0, 0, raster.as<std::uint8_t>(), page.width * page.height,
        page.extra == EXTRASAMPLE_ASSOCALPHA ? Blend::replace_premultiplied : Blend::replace);
    if (page.extra == EXTRASAMPLE_UNSPECIFIED && !takes_any_channel_as_alpha) picture.drop_alpha();
    return turn_upright(std::move(picture), page.orientation);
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
