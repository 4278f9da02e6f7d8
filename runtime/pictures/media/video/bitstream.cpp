#include "pictures/media/video/bitstream.h"

#include "pictures/media/fields.h"

namespace infer {
namespace {

Encoded payload_of(const AVPacket& packet) {
  return std::as_bytes(std::span(packet.data, packet.size));
}

/// Reads the highest bit first, and zeros past the end.
class BitReader {
 public:
  explicit BitReader(Encoded bytes) : bytes_(bytes) {}

  int take(int count) {
    int value = 0;
    for (; count > 0; --count, ++position_) {
      const std::byte byte = position_ / 8 < bytes_.size() ? bytes_[position_ / 8] : std::byte{0};
      value = 2 * value + std::to_integer<int>(byte >> (7 - position_ % 8)) % 2;
    }
    return value;
  }

 private:
  Encoded bytes_;
  std::size_t position_ = 0;
};

/// The start of the uncompressed header, from section 6.2 of VP9's specification.
struct Vp9Header {
  explicit Vp9Header(BitReader& bits) {
    bits.take(2);  // The frame marker.
    profile = bits.take(1);
    profile += 2 * bits.take(1);
    if (profile == 3) bits.take(1);
    if (bits.take(1) == 1) return;  // It shows an earlier frame again.
    is_keyframe = bits.take(1) == 0;
    is_shown = bits.take(1) == 1;
  }

  int profile = 0;
  bool is_keyframe = false;
  bool is_shown = true;
};

bool is_of_further_layer(Encoded nal_unit) {
  BitReader bits(nal_unit);
  bits.take(1);
  const bool is_slice = bits.take(6) < 32;
  return is_slice && bits.take(6) > 0;
}

}  // namespace

bool is_hidden_frame(AVCodecID codec, const AVPacket& packet) {
  if (packet.size == 0) return false;
  if (codec == AV_CODEC_ID_VP8) return (packet.data[0] & 0x10U) == 0;
  if (codec != AV_CODEC_ID_VP9) return false;
  const bool is_superframe = (packet.data[packet.size - 1] & 0xE0U) == 0xC0;
  BitReader bits(payload_of(packet));
  return !is_superframe && !Vp9Header(bits).is_shown;
}

std::optional<Extent> vp9_keyframe_size(const AVPacket& packet) {
  constexpr int sync_code = 0x498342;
  constexpr int rgb = 7;
  BitReader bits(payload_of(packet));
  const Vp9Header header(bits);
  bits.take(1);  // Error resilience.
  if (!header.is_keyframe || bits.take(24) != sync_code) return std::nullopt;
  if (header.profile >= 2) bits.take(1);  // The depth.
  const bool states_subsampling = header.profile % 2 == 1;
  bits.take(bits.take(3) == rgb ? (states_subsampling ? 1 : 0) : (states_subsampling ? 4 : 1));
  const int width = bits.take(16) + 1;
  return Extent{width, bits.take(16) + 1};
}

bool has_further_layer(const AVCodecParameters& codec, const AVPacket& packet) {
  if (codec.codec_id != AV_CODEC_ID_HEVC) return false;
  const Encoded data = payload_of(packet);
  // Each unit follows its length if the track has a configuration record, and a start code if not.
  if (codec.extradata_size < 23 || (codec.extradata[0] == 0 && codec.extradata[1] == 0)) {
    constexpr std::string_view start_code("\0\0\1", 3);
    for (std::size_t at = 0; (at = as_text(data).find(start_code, at)) != std::string_view::npos;) {
      at += start_code.size();
      if (is_of_further_layer(data.subspan(at))) return true;
    }
    return false;
  }
  const Fields<std::endian::big> units{Ffmpeg::format, data};
  const int64_t prefix = codec.extradata[21] % 4 + 1;
  for (int64_t at = 0; at + prefix < packet.size; at += prefix + units.number(at, prefix)) {
    if (is_of_further_layer(data.subspan(at + prefix))) return true;
  }
  return false;
}

}  // namespace infer
