#include "pictures/media/video/census.h"

#include <algorithm>
#include <map>

#include "pictures/media/containers/inventory.h"
#include "pictures/media/decoder.h"
#include "pictures/media/video/bitstream.h"
#include "pictures/media/video/container.h"

namespace infer {
namespace {

constexpr std::size_t most_tracks = 8;

bool is_cover(const AVStream& track) {
  return (track.disposition & AV_DISPOSITION_ATTACHED_PIC) != 0;
}

/// Counts one track's packets and frames, and finds its largest size.
class Tally {
 public:
  Tally(const Container& container, const AVStream& stream)
      : container_(container), stream_(stream), timeline_(container, stream) {
    const AVCodecParameters& codec = *stream.codecpar;
    track = {.stream = stream.index,
             .largest = {codec.width, codec.height},
             .has_stated_size = codec.width > 0 && codec.height > 0,
             .aspect = aspect_of(stream.sample_aspect_ratio).value_or(1),
             .orientation = orientation_of(stream)};
    constexpr std::array parsed{AV_CODEC_ID_H264,      AV_CODEC_ID_HEVC,  AV_CODEC_ID_AV1,
                                AV_CODEC_ID_VP8,       AV_CODEC_ID_MPEG4, AV_CODEC_ID_MPEG1VIDEO,
                                AV_CODEC_ID_MPEG2VIDEO};
    if (std::ranges::count(parsed, codec.codec_id) == 0) return;
    container.check(lib_.avcodec_parameters_to_context(context_.get(), &codec));
    parser_.reset(lib_.av_parser_init(codec.codec_id));
    if (parser_) parser_->flags |= PARSER_FLAG_COMPLETE_FRAMES;
  }

  void add(const AVPacket& packet) {
    ++packets;
    seconds = timeline_.seconds_at(packet.dts != AV_NOPTS_VALUE ? packet.dts : packet.pts, 0);
    if (packet.size == 0) return;
    const AVCodecID codec = stream_.codecpar->codec_id;
    if (parser_) parse(packet);
    if (codec == AV_CODEC_ID_VP9) grow(vp9_keyframe_size(packet).value_or(Extent{}));
    is_layered |= has_further_layer(*stream_.codecpar, packet);
    // In a stream, each field of an interlaced H.264 frame may be a packet of its own.
    const bool is_field = container_.is_stream() && codec == AV_CODEC_ID_H264 && parser_ &&
                          parser_->picture_structure != AV_PICTURE_STRUCTURE_FRAME &&
                          parser_->picture_structure != AV_PICTURE_STRUCTURE_UNKNOWN;
    const bool is_second_field = is_field && awaits_field_;
    awaits_field_ = is_field && !is_second_field;
    if (!is_second_field && !is_hidden_frame(codec, packet)) ++track.frames;
  }

  Census::Track track;
  int64_t packets = 0;
  double seconds = 0;
  bool is_layered = false;

 private:
  void parse(const AVPacket& packet) {
    std::uint8_t* data = nullptr;
    int size = 0;
    context_->width = context_->height = 0;  // Some parsers set these, and only if they are 0.
    lib_.av_parser_parse2(parser_.get(), context_.get(), &data, &size, packet.data, packet.size,
                          AV_NOPTS_VALUE, AV_NOPTS_VALUE, -1);
    grow({parser_->width, parser_->height});
    grow({context_->width, context_->height});
  }

  void grow(Extent size) {
    if (size.pixels() > track.largest.pixels()) track.largest = size;
  }

  const Ffmpeg& lib_ = loaded<Ffmpeg>();
  const Container& container_;
  const AVStream& stream_;
  Timeline timeline_;
  AvOwned<AVCodecContext> context_ =
      own(lib_.avcodec_alloc_context3(nullptr), lib_.avcodec_free_context);
  std::unique_ptr<AVCodecParserContext, void (*)(AVCodecParserContext*)> parser_{
      nullptr, lib_.av_parser_close};
  bool awaits_field_ = false;
};

Inventory inventory_of(Container::Kind kind, ByteSource& bytes) {
  switch (kind) {
    case Container::Kind::iso: return iso_inventory(bytes);
    case Container::Kind::matroska: return matroska_inventory(bytes);
    case Container::Kind::avi: return avi_inventory(bytes);
    default: return {};
  }
}

/// Reads the packets, and compares them with the container's inventory.
class CensusTaker {
 public:
  CensusTaker(ByteSource& bytes, const PictureLimits& limits)
      : limits_(limits), container_(bytes), inventory_(inventory_of(container_.kind(), bytes)) {}

  void count_packets() {
    for (int64_t total = 0; const AVPacket* packet = container_.read();) {
      const AVStream& stream = *container_.streams()[packet->stream_index];
      if (packet->pts != AV_NOPTS_VALUE) {
        const double end = static_cast<double>(packet->pts) + static_cast<double>(packet->duration);
        reached_seconds_ = std::max(reached_seconds_, end * av_q2d(stream.time_base));
      }
      if (is_drawn_subtitle(*stream.codecpar)) subtitles_.insert(stream.index);
      if (stream.codecpar->codec_type != AVMEDIA_TYPE_VIDEO) continue;
      // In a stream the flag also marks a join, and the decoder tells whether anything is missing.
      inventory_.is_truncated |=
          (packet->flags & AV_PKT_FLAG_CORRUPT) != 0 && !container_.is_stream();
      if (is_cover(stream) && container_.kind() == Container::Kind::matroska &&
          has_moving_track()) {
        continue;  // It is among the attachments.
      }
      Tally& tally = tallies_.try_emplace(stream.index, container_, stream).first->second;
      if (tallies_.size() > most_tracks) {
        fail(ErrorCode::limit_exceeded, "the video is past the limit of {} tracks", most_tracks);
      }
      tally.add(*packet);
      check_length(tally.seconds, ++total, limits_);
    }
  }

  /// Throws bad_image, which names the first thing that the packets do not account for.
  void audit() const {
    constexpr double last_frame_seconds = 1;  // Its length may be unstated.
    const bool trusts_header =
        container_.kind() == Container::Kind::matroska && !inventory_.states_its_size;
    const double stated = trusts_header ? container_.stated_seconds() : inventory_.seconds;
    if (inventory_.is_truncated || reached_seconds_ + last_frame_seconds < stated) {
      fail_truncated(Ffmpeg::format);
    }
    if (!inventory_.flaw.empty()) fail_unjudged(Ffmpeg::format, inventory_.flaw);
    if (inventory_.has_stills)
      fail_unjudged(Ffmpeg::format, "it has a still picture beside its tracks");
    for (std::size_t i = 0; i < inventory_.tracks.size(); ++i) {
      const auto tally = tallies_.find(stream_of(i));
      check_count(tally != tallies_.end() ? tally->second.packets : 0,
                  inventory_.tracks[i].packets);
    }
    for (const auto& [stream, tally] : tallies_) {
      if (tally.is_layered)
        fail_unjudged(Ffmpeg::format, "its HEVC has a second layer, such as alpha or another eye");
      if (container_.kind() != Container::Kind::avi) continue;
      check_count(tally.packets,
                  lib_.avformat_index_get_entries_count(container_.streams()[stream]));
    }
  }

  [[nodiscard]] std::vector<Census::Track> tracks() const {
    std::vector<Census::Track> tracks;
    for (const auto& [stream, tally] : tallies_) {
      if (tally.track.frames == 0) continue;
      Census::Track& track = tracks.emplace_back(tally.track);
      for (std::size_t i = 0; i < inventory_.tracks.size(); ++i) {
        if (stream_of(i) == stream) track.crop = inventory_.tracks[i].crop;
      }
    }
    std::ranges::stable_sort(tracks, {}, [&](const Census::Track& track) {
      return is_cover(*container_.streams()[track.stream]);
    });
    return tracks;
  }

  [[nodiscard]] const std::set<int>& subtitles() const { return subtitles_; }
  [[nodiscard]] const std::vector<Attachment>& attachments() const {
    return inventory_.attachments;
  }

 private:
  static bool is_moving_track(const AVStream* stream) {
    return stream->codecpar->codec_type == AVMEDIA_TYPE_VIDEO && !is_cover(*stream);
  }

  [[nodiscard]] bool has_moving_track() const {
    return std::ranges::any_of(container_.streams(), is_moving_track);
  }

  [[nodiscard]] bool is_drawn_subtitle(const AVCodecParameters& codec) const {
    if (codec.codec_type != AVMEDIA_TYPE_SUBTITLE) return false;
    const AVCodecDescriptor* descriptor = lib_.avcodec_descriptor_get(codec.codec_id);
    return descriptor != nullptr && (descriptor->props & AV_CODEC_PROP_BITMAP_SUB) != 0;
  }

  /// The index of the stream for a track of the inventory, or -1. FFmpeg keeps the numbers of an
  /// MP4's tracks, but only the order of Matroska's.
  [[nodiscard]] int stream_of(std::size_t listed) const {
    std::size_t place = 0;
    for (const AVStream* stream : container_.streams()) {
      if (container_.kind() == Container::Kind::iso
              ? std::cmp_equal(static_cast<std::uint32_t>(stream->id), inventory_.tracks[listed].id)
              : is_moving_track(stream) && place++ == listed) {
        return stream->index;
      }
    }
    return -1;
  }

  static void check_count(int64_t read, int64_t listed) {
    if (read < listed)
      fail_unjudged(Ffmpeg::format,
                    fmt::format("only {} of a track's {} frames can be read", read, listed));
  }

  const Ffmpeg& lib_ = loaded<Ffmpeg>();
  const PictureLimits& limits_;
  Container container_;
  Inventory inventory_;
  std::map<int, Tally> tallies_;  // By the index of their stream.
  double reached_seconds_ = 0;
  std::set<int> subtitles_;
};

}  // namespace

Census::Census(ByteSource& bytes, const PictureLimits& limits) {
  CensusTaker taker(bytes, limits);
  try {
    taker.count_packets();
    taker.audit();
  } catch (const Error& error) {
    if (error.code() != ErrorCode::bad_image) throw;
    shortfall = error;
  }
  tracks = taker.tracks();
  subtitles = taker.subtitles();
  attachments = taker.attachments();
  if (tracks.empty() && shortfall) throw Error(*shortfall);
  if (tracks.empty()) fail_damaged(Ffmpeg::format, "it has no track of pictures");
}

void check_length(double seconds, int64_t frames, const PictureLimits& limits) {
  constexpr double highest_rate = 240;
  const double most = std::chrono::duration<double>(limits.duration).count();
  if (seconds <= most && static_cast<double>(frames) <= most * highest_rate) return;
  fail(ErrorCode::limit_exceeded,
       "the video is past the limit of {:g} seconds, or of {:.0f} frames", most,
       most * highest_rate);
}

}  // namespace infer
