#pragma once

#include <exception>
#include <vector>

#include "pictures/media/byte_source.h"
#include "pictures/media/video/ffmpeg.h"

namespace infer {

/// An MP4, MOV, WebM or MKV file, read once from its start. It opens nothing that the file names.
class Container {
 public:
  /// `bytes` must outlive it.
  explicit Container(ByteSource& bytes);
  Container(const Container&) = delete;
  Container& operator=(const Container&) = delete;

  /// Those with pictures. Covers come last.
  [[nodiscard]] const std::vector<const AVStream*>& tracks() const { return tracks_; }

  /// As the headers state it, or 0.
  [[nodiscard]] double seconds() const;

  /// The next of `track`, which lasts until the next call. Null after the last.
  const AVPacket* read(const AVStream& track);

  /// Throws for an error of FFmpeg's, or for that of the bytes which caused it.
  void check(int status) const;

 private:
  static int read_bytes(void* self, std::uint8_t* into, int size);
  static int64_t seek(void* self, int64_t offset, int whence);

  const Ffmpeg& lib_ = loaded<Ffmpeg>();
  ByteSource& bytes_;
  int64_t position_ = 0;
  std::exception_ptr failure_;
  AvOwned<AVIOContext> input_;
  AvOwned<AVFormatContext> format_;
  AvOwned<AVPacket> packet_ = own(lib_.av_packet_alloc(), lib_.av_packet_free);
  std::vector<const AVStream*> tracks_;
  bool is_matroska_ = false;
  int64_t packets_ = 0;  // Of the track that is read.
  double reached_seconds_ = 0;
};

/// The EXIF orientation that is nearest to the track's matrix.
int orientation_of(const AVStream& track);

}  // namespace infer
