#include <webp/decode.h>
#include <webp/demux.h>

#include "base/file.h"
#include "pictures/media/animation.h"
#include "pictures/media/codec_library.h"
#include "pictures/media/fields.h"

namespace infer {
namespace {

/// The demuxer brings the decoder with it.
struct Libwebp {
  static constexpr std::string_view format = "WebP";
  SharedLibrary file = SharedLibrary::of_system(INFER_WEBP_LIBRARY);
  INFER_IMPORT(WebPDecodeRGBAInto);
  INFER_IMPORT(WebPDecodeRGBInto);
  INFER_IMPORT(WebPDemuxDelete);
  INFER_IMPORT(WebPDemuxGetChunk);
  INFER_IMPORT(WebPDemuxGetFrame);
  INFER_IMPORT(WebPDemuxGetI);
  INFER_IMPORT(WebPDemuxInternal);
};

Encoded bytes_of(WebPData data) { return std::as_bytes(std::span(data.bytes, data.size)); }

bool has_chunk(Encoded riff, std::string_view name) {
  const Fields<std::endian::little> file{Libwebp::format, riff};
  for (int64_t at = 12; at + 8 <= std::ssize(riff); at += 8 + round_up(file.number(at + 4, 4), 2)) {
    if (as_text(file.at(at, 4)) == name) return true;
  }
  return false;
}

class Webp final : public Animation {
 public:
  Webp(Encoded bytes, const PictureLimits& limits) {
    const Fields<std::endian::little> file{Libwebp::format, bytes};
    const Encoded riff = file.at(0, 8 + file.number(4, 4));
    const WebPData whole{reinterpret_cast<const std::uint8_t*>(riff.data()), riff.size()};
    const std::unique_ptr<WebPDemuxer, void (*)(WebPDemuxer*)> demuxer(
        lib_.WebPDemuxInternal(&whole, 0, nullptr, WEBP_DEMUX_ABI_VERSION), lib_.WebPDemuxDelete);
    if (!demuxer) fail_damaged(Libwebp::format, "its headers are damaged");
    const Header stored{lib_.WebPDemuxGetI(demuxer.get(), WEBP_FF_CANVAS_WIDTH),
                        lib_.WebPDemuxGetI(demuxer.get(), WEBP_FF_CANVAS_HEIGHT),
                        lib_.WebPDemuxGetI(demuxer.get(), WEBP_FF_FRAME_COUNT)};
    check_limits(stored, limits);

    // The demuxer has made sure that each frame lies on the canvas.
    const bool is_animated =
        (lib_.WebPDemuxGetI(demuxer.get(), WEBP_FF_FORMAT_FLAGS) & ANIMATION_FLAG) != 0;
    WebPIterator frame{};
    for (int number = 1; lib_.WebPDemuxGetFrame(demuxer.get(), number, &frame) != 0; ++number) {
      // The flags that announce alpha are hints. Only lossy data alone is sure to have none.
      const Encoded data = bytes_of(frame.fragment);
      const bool hides_alpha = !is_animated && has_chunk(riff, "ALPH");
      const bool has_alpha = hides_alpha || !as_text(data).starts_with("VP8 ");
      const bool blends = is_animated && has_alpha && frame.blend_method == WEBP_MUX_BLEND;
      const bool clears = frame.dispose_method == WEBP_MUX_DISPOSE_BACKGROUND;
      add_layer({.left = frame.x_offset,
                 .top = frame.y_offset,
                 .width = frame.width,
                 .height = frame.height,
                 .blend = blends ? Blend::over : Blend::replace,
                 .disposal = clears ? Disposal::clear : Disposal::keep,
                 .seconds = frame.duration / 1000.0,
                 .data = hides_alpha ? riff : data},
                limits);
      has_alpha_.push_back(has_alpha);
    }
    const auto chunk = [&](const char* name) {
      WebPChunkIterator found{};
      lib_.WebPDemuxGetChunk(demuxer.get(), name, 1, &found);
      return bytes_of(found.chunk);
    };
    notes_.orientations.add(exif_orientation(chunk("EXIF")), /*is_seen_by_browsers=*/false);
    notes_.colours.profile = as_text(chunk("ICCP"));
    set_canvas(stored.width, stored.height, limits);
  }

 private:
  void draw(int64_t frame, Picture& canvas) override {
    const Layer& layer = layers()[frame];
    const auto read = [&](auto* function, std::uint8_t* into, int64_t size, int64_t stride) {
      if (function(reinterpret_cast<const std::uint8_t*>(layer.data.data()), layer.data.size(),
                   into, size, static_cast<int>(stride)) == nullptr) {
        fail_damaged(Libwebp::format, "its pixels are damaged");
      }
    };
    if (!has_alpha_[frame]) {
      std::uint8_t* corner = canvas.pixel(layer.left, layer.top);
      read(lib_.WebPDecodeRGBInto, corner, canvas.pixel(0, canvas.height()) - corner,
           canvas.width() * Picture::channels);
      canvas.fill_alpha(layer.area(), 255);
      return;
    }
    const int64_t stride = layer.width * 4;
    const Buffer rgba(stride * layer.height);
    read(lib_.WebPDecodeRGBAInto, rgba.as<std::uint8_t>(), stride * layer.height, stride);
    for (int64_t y = 0; y < layer.height; ++y) {
      paint(layer, y, rgba.as<std::uint8_t>() + y * stride, canvas);
    }
  }

  const Libwebp& lib_ = loaded<Libwebp>();
  std::vector<bool> has_alpha_;
};

}  // namespace

constinit const Codec webp_codec{open_whole<Webp>, load<Libwebp>};

}  // namespace infer
