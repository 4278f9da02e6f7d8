#include "pictures/media/video/container.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cmath>

#include "pictures/media/formats.h"

namespace infer {
namespace {

constexpr int read_size = 256 << 10;

void free_input(AVIOContext** input) {
  loaded<Ffmpeg>().av_freep(&(*input)->buffer);
  loaded<Ffmpeg>().avio_context_free(input);
}

Container::Kind container_kind(ByteSource& bytes) {
  using enum Container::Kind;
  const std::string_view name = picture_format(bytes.head());
  return name == "Matroska"  ? matroska
         : name == "AVI"     ? avi
         : name == "MPEG-TS" ? transport_stream
         : name == "MPEG-PS" ? program_stream
                             : iso;
}

const char* demuxer_name(Container::Kind kind) {
  constexpr std::array names{"mov", "matroska", "avi", "mpegts", "mpeg"};
  return names.at(static_cast<std::size_t>(kind));
}

/// A demuxer also answers ENOMEM to a count that no memory could hold, without asking the system.
int as_damage_unless_short(int status) {
  return status == AVERROR(ENOMEM) && errno == 0 ? AVERROR_INVALIDDATA : status;
}

}  // namespace

Container::Container(ByteSource& bytes) : bytes_(bytes), kind_(container_kind(bytes)) {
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
      &format, "", lib_.av_find_input_format(demuxer_name(kind_)), &options);
  lib_.av_dict_free(&options);
  check(as_damage_unless_short(status));
  format_ = own(format, lib_.avformat_close_input);
}

double Container::stated_seconds() const {
  return format_->duration == AV_NOPTS_VALUE
             ? 0
             : static_cast<double>(format_->duration) / AV_TIME_BASE;
}

AVPacket* Container::read() {
  int status = 0;
  // A demuxer that has lost its place searches only so far in one call.
  for (int64_t before = -1; std::exchange(before, position_) != position_;) {
    lib_.av_packet_unref(packet_.get());
    if (errno != ENOMEM) errno = 0;
    status = lib_.av_read_frame(format_.get(), packet_.get());
    if (status != AVERROR(EAGAIN)) break;
  }
  if (status == AVERROR(EAGAIN)) status = AVERROR_INVALIDDATA;
  check(status == AVERROR_EOF ? 0 : as_damage_unless_short(status));
  if (status == AVERROR_EOF) return nullptr;
  // AVI stores no times of presentation, and FFmpeg's guesses ignore the order of B-frames.
  if (kind_ == Kind::avi) packet_->pts = AV_NOPTS_VALUE;
  // Web players show a fragment that goes back in time, which FFmpeg would discard.
  packet_->flags &= ~AV_PKT_FLAG_DISCARD;
  return packet_.get();
}

AVPacket* Container::read(int stream) {
  AVPacket* packet = read();
  while (packet != nullptr && (packet->stream_index != stream || packet->size == 0))
    packet = read();
  return packet;
}

AvOwned<AVCodecContext> Container::open_decoder(
    int stream, std::span<const AVCodecID> known,
    const std::function<void(AVCodecContext&)>& configure) const {
  const AVCodecParameters* parameters = streams()[stream]->codecpar;
  const AVCodecID id = parameters->codec_id;
  const AVCodec* codec =
      std::ranges::count(known, id) > 0 ? lib_.avcodec_find_decoder(id) : nullptr;
  if (codec == nullptr) {
    fail_damaged(Ffmpeg::format,
                 fmt::format("its codec, {}, is not supported", lib_.avcodec_get_name(id)));
  }
  auto decoder = own(lib_.avcodec_alloc_context3(codec), lib_.avcodec_free_context);
  check(lib_.avcodec_parameters_to_context(decoder.get(), parameters));
  decoder->log_level_offset = AV_LOG_TRACE;  // Silence.
  configure(*decoder);
  check(lib_.avcodec_open2(decoder.get(), codec, nullptr));
  return decoder;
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

double Timeline::seconds_at(int64_t timestamp, int64_t usual_step) {
  constexpr double longest_pause = 10;
  constexpr double longest_reordering = 0.5;
  const bool is_stamped = timestamp != AV_NOPTS_VALUE;
  if (!last_) {
    if (is_stamped) last_ = static_cast<double>(timestamp);
    return 0;
  }
  const auto usual = static_cast<double>(usual_step);
  const double step = is_stamped ? static_cast<double>(timestamp) - *last_ : usual;
  *last_ += step;
  // Where two streams were joined, the second has a clock of its own.
  const bool jumps =
      may_jump_ && (step * tick_ > longest_pause || step * tick_ < -longest_reordering);
  elapsed_ += jumps ? usual : step;
  return elapsed_ * tick_;
}

}  // namespace infer
