#include <gif_lib.h>

#include <algorithm>
#include <array>
#include <set>
#include <utility>
#include <vector>

#include "pictures/media/animation.h"
#include "pictures/media/codec_library.h"

namespace infer {
namespace {

struct Giflib {
  static constexpr std::string_view format = "GIF";
  SharedLibrary file = SharedLibrary::of_system(INFER_GIF_LIBRARY);
  INFER_IMPORT(DGifCloseFile);
  INFER_IMPORT(DGifExtensionToGCB);
  INFER_IMPORT(DGifGetCodeNext);
  INFER_IMPORT(DGifGetExtension);
  INFER_IMPORT(DGifGetExtensionNext);
  INFER_IMPORT(DGifGetImageHeader);
  INFER_IMPORT(DGifGetLine);
  INFER_IMPORT(DGifGetRecordType);
  INFER_IMPORT(DGifOpen);
  INFER_IMPORT(GifErrorString);
};

class Gif final : public Animation {
 public:
  /// The methods of disposal from 4 to 7 are undefined. Browsers restore for 4 and keep for the
  /// rest, FFmpeg keeps for all, and Pillow restores for all.
  enum class Reader { browser, ffmpeg, pillow };

  Gif(Encoded bytes, const PictureLimits& limits, Reader reader = Reader::browser)
      : rest_(bytes), reader_(reader) {
    int error = 0;
    gif_.reset(lib_.DGifOpen(this, read, &error));
    if (!gif_) fail_with(error);
    GraphicsControlBlock control = no_control;
    // The trailer may be missing, and viewers pass over stray bytes between records.
    for (GifRecordType record = UNDEFINED_RECORD_TYPE;
         record != TERMINATE_RECORD_TYPE && !rest_.empty();) {
      lib_.DGifGetRecordType(gif_.get(), &record);
      if (record == EXTENSION_RECORD_TYPE) read_extension(control);
      if (record == IMAGE_DESC_RECORD_TYPE) skip_layer(std::exchange(control, no_control), limits);
    }
    if (layers().empty()) fail_truncated(Giflib::format);
    // As in browsers, the canvas grows to hold the first frame.
    const Layer& first = layers().front();
    set_canvas(std::max<int64_t>(gif_->SWidth, first.left + first.width),
               std::max<int64_t>(gif_->SHeight, first.top + first.height), limits);
    if (reader != Reader::browser) return;
    for (const Reader other : dissenters_) {
      add_rival(Reading::other_disposal, std::make_unique<Gif>(bytes, limits, other));
    }
  }

 private:
  static constexpr GraphicsControlBlock no_control{DISPOSAL_UNSPECIFIED, false, 0,
                                                   NO_TRANSPARENT_COLOR};

  static int read(GifFileType* gif, GifByteType* into, int count) {
    auto& self = *static_cast<Gif*>(gif->UserData);
    self.ran_out_ = count > std::ssize(self.rest_);
    if (self.ran_out_) return 0;
    std::copy_n(self.rest_.begin(), count, reinterpret_cast<std::byte*>(into));
    self.rest_ = self.rest_.subspan(count);
    return count;
  }

  [[noreturn]] void fail_with(int error) const {
    if (ran_out_) fail_truncated(Giflib::format);
    const char* cause = lib_.GifErrorString(error);
    fail_damaged(Giflib::format, cause != nullptr ? cause : "its data is damaged");
  }

  void check(int status) const {
    if (status != GIF_OK) fail_with(gif_->Error);
  }

  void read_extension(GraphicsControlBlock& control) {
    int code = 0;
    GifByteType* block = nullptr;
    check(lib_.DGifGetExtension(gif_.get(), &code, &block));
    if (code == GRAPHICS_EXT_FUNC_CODE && block != nullptr) {
      lib_.DGifExtensionToGCB(block[0], block + 1, &control);
    }
    while (block != nullptr) check(lib_.DGifGetExtensionNext(gif_.get(), &block));
  }

  static Disposal disposal_of(int method, Reader reader) {
    // Browsers clear to transparent, whatever colour the file calls its background.
    if (method == DISPOSE_BACKGROUND) return Disposal::clear;
    const int last_restoring = reader == Reader::pillow    ? 7
                               : reader == Reader::browser ? 4
                                                           : DISPOSE_PREVIOUS;
    return method >= DISPOSE_PREVIOUS && method <= last_restoring ? Disposal::restore
                                                                  : Disposal::keep;
  }

  /// Notes where the layer's data is, and what the layer covers.
  void skip_layer(const GraphicsControlBlock& control, const PictureLimits& limits) {
    const Encoded data = rest_;
    check(lib_.DGifGetImageHeader(gif_.get()));
    const GifImageDesc& image = gif_->Image;
    const bool opaque = control.TransparentColor == NO_TRANSPARENT_COLOR;
    add_layer({.left = image.Left,
               .top = image.Top,
               .width = image.Width,
               .height = image.Height,
               .blend = opaque ? Blend::replace : Blend::over,
               .disposal = disposal_of(control.DisposalMode, reader_),
               .seconds = control.DelayTime / 100.0,
               .data = data},
              limits);
    for (const Reader other : {Reader::ffmpeg, Reader::pillow}) {
      if (disposal_of(control.DisposalMode, other) != layers().back().disposal)
        dissenters_.insert(other);
    }
    transparent_indices_.push_back(control.TransparentColor);
    GifByteType* block = nullptr;
    do {
      check(lib_.DGifGetCodeNext(gif_.get(), &block));
    } while (block != nullptr);
  }

  using Rgba = std::array<std::uint8_t, 4>;

  /// The palette of the layer being read. Indices past its end are black.
  [[nodiscard]] std::array<Rgba, 256> palette(int transparent_index) const {
    const ColorMapObject* map =
        gif_->Image.ColorMap != nullptr ? gif_->Image.ColorMap : gif_->SColorMap;
    if (map == nullptr) fail_damaged(Giflib::format, "it has no palette");
    std::array<Rgba, 256> colours{};
    for (int i = 0; i < 256; ++i) {
      const GifColorType colour = i < map->ColorCount ? map->Colors[i] : GifColorType{};
      colours[i] = {colour.Red, colour.Green, colour.Blue, 255};
      if (i == transparent_index) colours[i][3] = 0;
    }
    return colours;
  }

  void draw(int64_t frame, Picture& canvas) override {
    const Layer& layer = layers()[frame];
    rest_ = layer.data;
    check(lib_.DGifGetImageHeader(gif_.get()));
    const std::array<Rgba, 256> colours = palette(transparent_indices_[frame]);
    std::vector<GifPixelType> indices(layer.width);
    std::vector<std::uint8_t> row(layer.width * 4);
    const auto read_rows = [&](int64_t first, int64_t step) {
      for (int64_t y = first; y < layer.height; y += step) {
        check(lib_.DGifGetLine(gif_.get(), indices.data(), static_cast<int>(layer.width)));
        auto next = row.begin();
        for (const GifPixelType index : indices) next = std::ranges::copy(colours[index], next).out;
        paint(layer, y, row.data(), canvas);
      }
    };
    if (gif_->Image.Interlace) {
      for (const auto& [first, step] : {std::pair{0, 8}, {4, 8}, {2, 4}, {1, 2}}) {
        read_rows(first, step);
      }
    } else {
      read_rows(0, 1);
    }
  }

  struct Close {
    void operator()(GifFileType* gif) const { loaded<Giflib>().DGifCloseFile(gif, nullptr); }
  };

  const Giflib& lib_ = loaded<Giflib>();
  Encoded rest_;
  Reader reader_;
  std::set<Reader> dissenters_;  // The readers that compose this file in another way.
  bool ran_out_ = false;
  std::unique_ptr<GifFileType, Close> gif_;
  std::vector<int> transparent_indices_;
};

}  // namespace

constinit const Codec gif_codec{open_whole<Gif>, load<Giflib>};

}  // namespace infer
