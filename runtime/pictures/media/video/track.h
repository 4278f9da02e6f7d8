#pragma once

#include <map>

#include "pictures/media/video/container.h"
#include "pictures/media/video/framing.h"

namespace infer {

/// Decodes one track of a video from its start, a frame ahead of the frame that it holds.
class Track {
 public:
  /// `stream` is the track's index in the container. A frame past `most_pixels` is an error.
  Track(ByteSource& bytes, int stream, int64_t most_pixels, int threads);

  /// False after the last frame, which the track then still holds.
  bool advance();

  [[nodiscard]] const AVFrame& frame() const { return *current_.colours; }
  [[nodiscard]] Planes planes() const { return {*current_.colours, current_.alpha.get()}; }
  /// From the track's first frame.
  [[nodiscard]] double seconds() const { return current_.seconds; }
  /// When the next frame takes this frame's place. Nothing for the last.
  [[nodiscard]] std::optional<double> next_seconds() const {
    return has_next_ ? std::optional(next_.seconds) : std::nullopt;
  }

  /// After the last frame: the packets that should have given a frame, and gave none.
  [[nodiscard]] int64_t lost_frames() const;

 private:
  struct Decoded {
    AvOwned<AVFrame> colours;
    AvOwned<AVFrame> alpha{};
    double seconds = 0;
  };

  /// Kept for each packet in the decoder, until its frame comes out.
  struct Receipt {
    int64_t timestamp = AV_NOPTS_VALUE;
    bool is_frame_due = true;
    AvOwned<AVFrame> alpha{};
  };

  [[nodiscard]] AvOwned<AVCodecContext> open_decoder(int threads) const;
  void send(AVPacket* packet);
  bool is_frame_due(const AVPacket& packet);
  AvOwned<AVFrame> decode_alpha(const AVPacket& packet);
  void decode_next();

  const Ffmpeg& lib_ = loaded<Ffmpeg>();
  ByteSource& bytes_;
  Container container_;
  int index_;
  int64_t most_pixels_;
  std::optional<Timeline> timeline_;
  AvOwned<AVCodecContext> decoder_;
  AvOwned<AVCodecContext> alpha_decoder_;

  std::map<int64_t, Receipt> receipts_;  // By the packet's number.
  int64_t packets_sent_ = 0;
  int64_t packet_duration_ = 0;
  bool awaits_keyframe_ = false;  // In a stream that begins between keyframes.
  int64_t keyframe_number_ = 0;   // Of the latest keyframe, as is the next.
  int64_t keyframe_timestamp_ = AV_NOPTS_VALUE;

  Decoded current_{own(lib_.av_frame_alloc(), lib_.av_frame_free)};
  Decoded next_{own(lib_.av_frame_alloc(), lib_.av_frame_free)};
  bool has_next_ = false;
};

}  // namespace infer
