#include "pictures/media/video/track.h"

#include <algorithm>

#include "pictures/media/fields.h"
#include "pictures/media/video/bitstream.h"

namespace infer {
namespace {

/// The codecs of cameras, editors and browsers. FFmpeg's hundreds of others never see an upload.
constexpr AVCodecID known_codecs[] = {
    AV_CODEC_ID_H264,      AV_CODEC_ID_HEVC,      AV_CODEC_ID_VP8,        AV_CODEC_ID_VP9,
    AV_CODEC_ID_AV1,       AV_CODEC_ID_MPEG4,     AV_CODEC_ID_H263,       AV_CODEC_ID_MPEG2VIDEO,
    AV_CODEC_ID_THEORA,    AV_CODEC_ID_FFV1,      AV_CODEC_ID_PRORES,     AV_CODEC_ID_DNXHD,
    AV_CODEC_ID_QTRLE,     AV_CODEC_ID_MJPEG,     AV_CODEC_ID_MPEG1VIDEO, AV_CODEC_ID_PNG,
    AV_CODEC_ID_MSMPEG4V2, AV_CODEC_ID_MSMPEG4V3, AV_CODEC_ID_DVVIDEO,    AV_CODEC_ID_RAWVIDEO,
    AV_CODEC_ID_HUFFYUV,   AV_CODEC_ID_BMP};

bool is_keyframe(const AVPacket& packet) { return (packet.flags & AV_PKT_FLAG_KEY) != 0; }

bool is_interlaced(const AVFrame& frame) {
#ifdef AV_FRAME_FLAG_INTERLACED
  return (frame.flags & AV_FRAME_FLAG_INTERLACED) != 0;
#else
  return frame.interlaced_frame != 0;
#endif
}

/// A stream has its codec's parameters only before keyframes. For a recording that begins between
/// two, this lends the first keyframe to the decoder as its configuration, as players do.
void configure_from_keyframe(ByteSource& bytes, int stream, AVCodecContext& decoder) {
  Container container(bytes);
  const AVPacket* packet = container.read(stream);
  while (packet != nullptr && !is_keyframe(*packet)) packet = container.read(stream);
  if (packet == nullptr || decoder.extradata != nullptr) return;
  const std::size_t size = packet->size + AV_INPUT_BUFFER_PADDING_SIZE;
  decoder.extradata = static_cast<std::uint8_t*>(loaded<Ffmpeg>().av_malloc(size));
  if (decoder.extradata == nullptr) throw std::bad_alloc();
  std::copy_n(packet->data, size, decoder.extradata);
  decoder.extradata_size = packet->size;
}

}  // namespace

Track::Track(ByteSource& bytes, int stream, int64_t most_pixels, int threads)
    : bytes_(bytes), container_(bytes), index_(stream), most_pixels_(most_pixels) {
  AVPacket* first = container_.read(index_);
  if (first == nullptr) fail_truncated(Ffmpeg::format);
  timeline_.emplace(container_, *container_.streams()[index_]);
  awaits_keyframe_ = container_.is_stream() && !is_keyframe(*first);
  decoder_ = open_decoder(threads);
  send(first);
  decode_next();
  if (!has_next_) fail_damaged(Ffmpeg::format, "a track has no frame");
}

bool Track::advance() {
  if (!has_next_) return false;
  std::swap(current_, next_);
  decode_next();
  return true;
}

int64_t Track::lost_frames() const {
  return std::ranges::count_if(receipts_,
                               [](const auto& each) { return each.second.is_frame_due; });
}

AvOwned<AVCodecContext> Track::open_decoder(int threads) const {
  return container_.open_decoder(index_, known_codecs, [&](AVCodecContext& decoder) {
    if (awaits_keyframe_) configure_from_keyframe(bytes_, index_, decoder);
    decoder.max_pixels = most_pixels_;
    decoder.thread_count = threads;
    // Deblocking changes little in a frame that will shrink, unless others are predicted from it.
    decoder.skip_loop_filter = AVDISCARD_NONREF;
    // Some players show the frames that precede the first keyframe.
    decoder.flags |= AV_CODEC_FLAG_OUTPUT_CORRUPT;
    decoder.flags2 |= AV_CODEC_FLAG2_SHOW_ALL;
    // The HEVC decoder has no other way to report damage.
    if (decoder.codec_id == AV_CODEC_ID_HEVC) decoder.err_recognition |= AV_EF_EXPLODE;
  });
}

/// A packet carries its number in place of its time, so that each frame names its packet. Null ends
/// the track.
void Track::send(AVPacket* packet) {
  if (packet != nullptr) {
    receipts_[packets_sent_] = {packet->pts, is_frame_due(*packet), decode_alpha(*packet)};
    packet_duration_ = packet->duration;
    packet->pts = packets_sent_++;
  }
  container_.check(lib_.avcodec_send_packet(decoder_.get(), packet));
}

bool Track::is_frame_due(const AVPacket& packet) {
  constexpr int least_picture_size = 20;  // A smaller packet only repeats the frame before it.
  constexpr int64_t most_leading = 16;
  constexpr int64_t most_leading_untimed = 3;
  if (is_keyframe(packet)) {
    awaits_keyframe_ = false;
    keyframe_number_ = packets_sent_;
    keyframe_timestamp_ = packet.pts;
  }
  // A leading frame follows its keyframe in the file, but precedes it on the screen. Where a clip
  // was cut, the frames that it is predicted from are gone, and no player can show it.
  const int64_t distance = packets_sent_ - keyframe_number_;
  const bool is_timed = packet.pts != AV_NOPTS_VALUE && keyframe_timestamp_ != AV_NOPTS_VALUE;
  const bool may_lead = is_timed ? packet.pts < keyframe_timestamp_ && distance <= most_leading
                                 : distance > 0 && packets_sent_ <= most_leading_untimed;
  return !awaits_keyframe_ && !may_lead && packet.size >= least_picture_size &&
         !is_hidden_frame(decoder_->codec_id, packet);
}

/// WebM keeps a frame's alpha beside it, as a frame of a second stream. FFmpeg's wrapper of libvpx
/// would decode both, but drops each frame without alpha that follows a frame with alpha.
AvOwned<AVFrame> Track::decode_alpha(const AVPacket& packet) {
  if (decoder_->codec_id != AV_CODEC_ID_VP8 && decoder_->codec_id != AV_CODEC_ID_VP9) return {};
  constexpr std::size_t id_size = 8;
  constexpr int64_t alpha_id = 1;
  for (const AVPacketSideData& extra : std::span(packet.side_data, packet.side_data_elems)) {
    if (extra.type != AV_PKT_DATA_MATROSKA_BLOCKADDITIONAL || extra.size <= id_size) continue;
    const Fields<std::endian::big> fields{Ffmpeg::format,
                                          std::as_bytes(std::span(extra.data, id_size))};
    if (fields.long_number(0) != alpha_id) continue;
    if (!alpha_decoder_) alpha_decoder_ = open_decoder(1);
    const auto coded = own(lib_.av_packet_alloc(), lib_.av_packet_free);
    coded->data = extra.data + id_size;
    coded->size = static_cast<int>(extra.size - id_size);
    container_.check(lib_.avcodec_send_packet(alpha_decoder_.get(), coded.get()));
    AvOwned<AVFrame> alpha;
    while (true) {
      auto frame = own(lib_.av_frame_alloc(), lib_.av_frame_free);
      const int status = lib_.avcodec_receive_frame(alpha_decoder_.get(), frame.get());
      if (status == AVERROR(EAGAIN)) break;
      container_.check(status);
      alpha = std::move(frame);
    }
    return is_hidden_frame(decoder_->codec_id, packet) ? nullptr : std::move(alpha);
  }
  return {};
}

void Track::decode_next() {
  AVFrame& frame = *next_.colours;
  int status = 0;
  while ((status = lib_.avcodec_receive_frame(decoder_.get(), &frame)) == AVERROR(EAGAIN)) {
    send(container_.read(index_));
  }
  has_next_ = false;
  container_.check(status == AVERROR_EOF ? 0 : status);
  if (status == AVERROR_EOF) return;
  if (frame.decode_error_flags != 0) fail_damaged(Ffmpeg::format, "a frame is damaged");

  Receipt receipt;
  if (auto found = receipts_.extract(frame.pts)) {
    receipt = std::move(found.mapped());
    // The second field may have come in the next packet.
    const auto following = receipts_.find(frame.pts + 1);
    if (is_interlaced(frame) && following != receipts_.end())
      following->second.is_frame_due = false;
  }
  next_.alpha = std::move(receipt.alpha);
  next_.seconds = timeline_->seconds_at(
      receipt.timestamp != AV_NOPTS_VALUE ? receipt.timestamp : frame.pkt_dts, packet_duration_);
  has_next_ = true;
}

}  // namespace infer
