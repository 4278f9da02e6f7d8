#include "pictures/media/video/container.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>

#include "pictures/media/decoder.h"

namespace infer {
namespace {

constexpr int read_size = 256 << 10;

void free_input(AVIOContext** input) {
  loaded<Ffmpeg>().av_freep(&(*input)->buffer);
  loaded<Ffmpeg>().avio_context_free(input);
}

bool is_cover(const AVStream* track) {
  return (track->disposition & AV_DISPOSITION_ATTACHED_PIC) != 0;
}

/// A demuxer also answers ENOMEM to a count that no memory could hold, without asking the system.
int as_damage_unless_short(int status) {
  return status == AVERROR(ENOMEM) && errno == 0 ? AVERROR_INVALIDDATA : status;
}

double seconds_of(int64_t ticks, const AVStream& track) {
  return ticks == AV_NOPTS_VALUE ? 0 : static_cast<double>(ticks) * av_q2d(track.time_base);
}

}  // namespace

Container::Container(ByteSource& bytes) : bytes_(bytes) {
  std::byte first{};
  bytes.read(0, {&first, 1});
  is_matroska_ = first == std::byte{0x1A};

  auto* buffer = static_cast<std::uint8_t*>(lib_.av_malloc(read_size));
  AVIOContext* input = nullptr;
  if (buffer != nullptr) {
    input = lib_.avio_alloc_context(buffer, read_size, 0, this, read_bytes, nullptr, seek);
  }
  if (input == nullptr) lib_.av_freep(&buffer);
  input_ = own(input, free_input);
  AVFormatContext* format = lib_.avformat_alloc_context();
  if (format == nullptr) throw std::bad_alloc();
  format->pb = input_.get();
  format->io_open = [](AVFormatContext*, AVIOContext**, const char*, int, AVDictionary**) {
    return AVERROR(EPERM);
  };
  errno = 0;
  // Some players show what an edit list cuts.
  AVDictionary* options = nullptr;
  lib_.av_dict_set(&options, "ignore_editlist", "1", 0);
  const int status = lib_.avformat_open_input(
      &format, "", lib_.av_find_input_format(is_matroska_ ? "matroska" : "mov"), &options);
  lib_.av_dict_free(&options);
  check(as_damage_unless_short(status));
  format_ = own(format, lib_.avformat_close_input);

  for (const AVStream* track : std::span(format->streams, format->nb_streams)) {
    if (track->codecpar->codec_type == AVMEDIA_TYPE_VIDEO) tracks_.push_back(track);
  }
  std::ranges::stable_sort(tracks_, {}, is_cover);
  if (tracks_.empty()) fail_damaged(Ffmpeg::format, "it has no track of pictures");
}

double Container::seconds() const {
  double longest = is_matroska_ && format_->duration != AV_NOPTS_VALUE
                       ? static_cast<double>(format_->duration) / AV_TIME_BASE
                       : 0;
  for (const AVStream* track : tracks_) {
    longest = std::max(longest, seconds_of(track->duration, *track));
  }
  return longest;
}

const AVPacket* Container::read(const AVStream& track) {
  while (true) {
    lib_.av_packet_unref(packet_.get());
    if (errno != ENOMEM) errno = 0;
    const int status = lib_.av_read_frame(format_.get(), packet_.get());
    check(status == AVERROR_EOF ? 0 : as_damage_unless_short(status));
    if (status == AVERROR_EOF) break;
    const AVStream& its_track = *format_->streams[packet_->stream_index];
    reached_seconds_ = std::max(reached_seconds_, seconds_of(packet_->pts, its_track) +
                                                      seconds_of(packet_->duration, its_track));
    if (&its_track != &track) continue;
    if ((packet_->flags & AV_PKT_FLAG_CORRUPT) != 0) fail_truncated(Ffmpeg::format);
    ++packets_;
    if (packet_->size > 0) return packet_.get();  // An empty one would end the decoder.
  }
  constexpr double last_frame_seconds = 1;  // Matroska may leave its length unstated.
  if (is_matroska_ ? reached_seconds_ + last_frame_seconds < seconds()
                   : packets_ < track.nb_frames && !is_cover(&track)) {
    fail_truncated(Ffmpeg::format);
  }
  return nullptr;
}

void Container::check(int status) const {
  if (failure_) std::rethrow_exception(failure_);
  // After a failed allocation FFmpeg may drop frames, and report success.
  if (errno == ENOMEM) throw std::bad_alloc();
  if (status >= 0) return;
  if (status == AVERROR(ENOMEM) || status == AVERROR(EAGAIN)) throw std::bad_alloc();
  if (status == AVERROR_EOF) fail_truncated(Ffmpeg::format);
  std::array<char, AV_ERROR_MAX_STRING_SIZE> cause{};
  lib_.av_strerror(status, cause.data(), cause.size());
  fail_damaged(Ffmpeg::format,
               status == AVERROR_INVALIDDATA ? "its data is damaged or cut short" : cause.data());
}

int Container::read_bytes(void* self, std::uint8_t* into, int size) {
  Container& container = *static_cast<Container*>(self);
  const int64_t count =
      std::min<int64_t>(size, static_cast<int64_t>(container.bytes_.size()) - container.position_);
  if (count <= 0) return AVERROR_EOF;
  try {
    container.bytes_.read(container.position_, std::as_writable_bytes(std::span(into, count)));
  } catch (...) {
    container.failure_ = std::current_exception();
    return AVERROR(EIO);
  }
  container.position_ += count;
  return static_cast<int>(count);
}

int64_t Container::seek(void* self, int64_t offset, int whence) {
  Container& container = *static_cast<Container*>(self);
  if ((whence & AVSEEK_SIZE) != 0) return static_cast<int64_t>(container.bytes_.size());
  if (whence != SEEK_SET || offset < 0) return AVERROR(EINVAL);
  return container.position_ = offset;
}

int orientation_of(const AVStream& track) {
#if LIBAVCODEC_VERSION_INT >= AV_VERSION_INT(60, 30, 100)
  const std::span extras(track.codecpar->coded_side_data, track.codecpar->nb_coded_side_data);
#else
  const std::span extras(track.side_data, track.nb_side_data);
#endif
  const auto found = std::ranges::find(extras, AV_PKT_DATA_DISPLAYMATRIX, &AVPacketSideData::type);
  std::array<std::int32_t, 9> matrix{};
  if (found == extras.end() || found->size < sizeof matrix) return upright;
  std::memcpy(matrix.data(), found->data, sizeof matrix);
  // The pixel (p, q) is shown at (a p + c q, b p + d q).
  const int64_t a = matrix[0];
  const int64_t b = matrix[1];
  const int64_t c = matrix[3];
  const int64_t d = matrix[4];
  if (std::abs(a) >= std::abs(b)) return a >= 0 ? (d >= 0 ? 1 : 4) : (d >= 0 ? 2 : 3);
  return b > 0 ? (c > 0 ? 5 : 6) : (c > 0 ? 8 : 7);
}

}  // namespace infer
