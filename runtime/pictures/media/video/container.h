#pragma once

#include <exception>
#include <functional>
#include <optional>
#include <span>

#include "pictures/media/byte_source.h"
#include "pictures/media/video/ffmpeg.h"

namespace infer {

/// A video's packets, read once from the start of its file. Opens nothing that the file names.
class Container {
 public:
  enum class Kind { iso, matroska, avi, transport_stream, program_stream };

  /// `bytes` must outlive the container.
  explicit Container(ByteSource& bytes);
  Container(const Container&) = delete;
  Container& operator=(const Container&) = delete;

  [[nodiscard]] Kind kind() const { return kind_; }

  /// Whether it is one of MPEG's streams. Those have no header, and may be cut or joined anywhere.
  [[nodiscard]] bool is_stream() const { return kind_ >= Kind::transport_stream; }

  /// Of all kinds. Reading may add to them.
  [[nodiscard]] std::span<AVStream* const> streams() const {
    return {format_->streams, format_->nb_streams};
  }

  /// As the header states it, or 0.
  [[nodiscard]] double stated_seconds() const;

  /// The next packet of any stream, which lasts until the next call. Null after the last.
  AVPacket* read();
  /// The same for one stream. It skips empty packets, which would end a decoder.
  AVPacket* read(int stream);

  /// A decoder for the stream, whose codec must be among `known`. Call it after reading the
  /// stream's first packet, since a transport stream may name the codec only then.
  AvOwned<AVCodecContext> open_decoder(int stream, std::span<const AVCodecID> known,
                                       const std::function<void(AVCodecContext&)>& configure) const;

  /// Throws for an error of FFmpeg's, or for the failed read that caused it.
  void check(int status) const;

 private:
  static int read_bytes(void* self, std::uint8_t* into, int size);
  static int64_t seek(void* self, int64_t offset, int whence);

  const Ffmpeg& lib_ = loaded<Ffmpeg>();
  ByteSource& bytes_;
  Kind kind_;
  int64_t position_ = 0;
  std::exception_ptr failure_;
  AvOwned<AVIOContext> input_;
  AvOwned<AVFormatContext> format_;
  AvOwned<AVPacket> packet_ = own(lib_.av_packet_alloc(), lib_.av_packet_free);
};

/// Turns a track's timestamps into seconds from its first.
class Timeline {
 public:
  Timeline(const Container& container, const AVStream& track)
      : tick_(av_q2d(track.time_base)), may_jump_(container.is_stream()) {}

  /// Without a timestamp, time moves on by `usual_step` ticks.
  double seconds_at(int64_t timestamp, int64_t usual_step);

 private:
  double tick_;
  bool may_jump_;
  std::optional<double> last_;
  double elapsed_ = 0;  // In ticks, as is `last_`.
};

}  // namespace infer
