#include "pictures/media/confined/confined_frames.h"

#include <algorithm>
#include <climits>
#include <cmath>

#include "base/error.h"
#include "base/file.h"
#include "pictures/media/confined/process.h"
#include "pictures/media/formats.h"

namespace infer {
namespace {

using namespace confined;
using Clock = std::chrono::steady_clock;

class ConfinedFrames final : public FrameSource {
 public:
  ConfinedFrames(const Format& format, ByteSource& bytes, const PictureLimits& limits,
                 const PictureReader::Watch& watch)
      : format_(format), bytes_(bytes), limits_(limits), watch_(watch) {}
  ConfinedFrames(const ConfinedFrames&) = delete;
  ConfinedFrames& operator=(const ConfinedFrames&) = delete;
  ~ConfinedFrames() override {
    if (!process_ || !process_->is_ours()) return;
    process_->channel().on_wait = nullptr;
    process_->channel().nudge();
    keep_process(std::move(process_));
  }

  void open() {
    process_ = take_process(format_);
    process_->channel().on_wait = [this] { keep_watch(); };
    ask({Request::Kind::open});
  }

  [[nodiscard]] Header header() const override { return header_; }

  Picture pick(int index, const Wishes& wishes) override {
    reopen_if_lost();
    return picture_for({Request::Kind::pick, index, wishes});
  }

  void rewind(const Wishes& wishes) override {
    reopen_if_lost();
    step_ = {Request::Kind::first, 0, wishes};
  }

  std::optional<Frame> next() override { return ask(std::exchange(step_, {Request::Kind::next})); }

  Picture in_full() override { return picture_for({Request::Kind::in_full}); }

  std::vector<Attachment> attachments() override { return attachments_; }

 private:
  void reopen_if_lost() {
    if (!process_) open();
  }

  /// The process limits its own time. This catches a process that is stuck, or no longer obeys.
  void keep_watch() {
    if (watch_) watch_();
    // Time in which this process was itself suspended does not count.
    const Clock::time_point now = Clock::now();
    waited_ +=
        std::min<Clock::duration>(now - std::exchange(last_look_, now), std::chrono::seconds(1));
    if (waited_ > 4 * limits_.decode_time + std::chrono::seconds(1)) {
      fail(ErrorCode::out_of_memory, "the decoder has stopped answering, as for want of a thread");
    }
  }

  Picture picture_for(const Request& request) {
    std::optional<Frame> frame = ask(request);
    if (!frame) fail(ErrorCode::bad_image, "the picture's decoder gave no picture");
    return std::move(frame->picture);
  }

  /// Whatever cuts an exchange short leaves the process out of step, and so ends it.
  std::optional<Frame> ask(const Request& request) {
    if (!process_) fail(ErrorCode::bad_image, "the picture's decoder has ended");
    std::optional<Error> error;
    try {
      const Reply reply = exchange(request);
      if (reply.kind == Reply::Kind::frame) return read_frame(reply);
      if (reply.kind == Reply::Kind::nothing) {
        read_attachments(reply);
        return std::nullopt;
      }
      error = read_error(reply);
    } catch (const Channel::Broken&) {
      throw std::exchange(process_, nullptr)->post_mortem(limits_);
    } catch (...) {
      process_.reset();
      throw;
    }
    throw Error(*error);
  }

  Reply exchange(const Request& request) {
    waited_ = {};
    last_look_ = Clock::now();
    Channel& channel = process_->channel();
    const bool opens = request.kind == Request::Kind::open;
    if (opens) allow_memory_for(0);
    channel.write_value(request);
    if (opens) {
      Opening opening{.size = bytes_.size(), .limits = limits_};
      std::ranges::copy(format_.name, opening.format.begin());
      channel.write_value(opening);
      if (!format_.codec->is_video) channel.write(bytes_.whole());
    }
    while (true) {
      channel.send();
      require(channel.receive());
      const auto reply = channel.read_value<Reply>();
      if (reply.kind == Reply::Kind::error) return reply;
      if (reply.kind != Reply::Kind::read) {
        require(is_size(reply.header.width, reply.header.height) && reply.header.frames > 0 &&
                reply.header.frames <= INT_MAX);
        header_ = reply.header;
        if (opens) allow_memory_for(header_.width * header_.height);
        return reply;
      }
      require(reply.size <= longest_read && reply.offset <= bytes_.size() &&
              reply.size <= bytes_.size() - reply.offset);
      const Buffer piece(reply.size);
      bytes_.read(reply.offset, {piece.data(), reply.size});
      channel.write({piece.data(), reply.size});
      keep_watch();
    }
  }

  /// A video's decoder holds many frames, but not its file.
  void allow_memory_for(int64_t pixels) {
    constexpr int64_t least = int64_t{512} << 20;
    const auto file = static_cast<int64_t>(bytes_.size());
    process_->allow_memory(least +
                           (format_.codec->is_video ? 192 * pixels : 64 * pixels + 4 * file));
  }

  Frame read_frame(const Reply& reply) {
    const auto is_sound = [](Coverage axis) {
      return axis.step >= 1 && axis.step <= axis.full_length && axis.overhang >= 0 &&
             axis.overhang < axis.step;
    };
    require(is_size(reply.x.full_length, reply.y.full_length) && is_sound(reply.x) &&
            is_sound(reply.y) && reply.index >= 0 && std::isfinite(reply.seconds) &&
            reply.reading >= Reading::usual && reply.reading <= Reading::alternative);
    Picture picture(reply.x, reply.y);
    const auto read = [&](std::uint8_t* plane, int64_t bytes_a_pixel) {
      process_->channel().read(
          std::as_writable_bytes(std::span(plane, picture.area().pixels() * bytes_a_pixel)));
    };
    read(picture.pixel(0, 0), Picture::channels);
    if (reply.alpha_planes != 0) read(picture.writable_alpha(0, 0), 1);
    return {std::move(picture), reply.index, reply.seconds, reply.reading};
  }

  void read_attachments(const Reply& reply) {
    require(reply.attachment_count <= reply.attachments.size());
    attachments_.assign(reply.attachments.begin(),
                        reply.attachments.begin() + reply.attachment_count);
    const auto file = static_cast<int64_t>(bytes_.size());
    for (const auto& [offset, size] : attachments_) {
      require(offset >= 0 && offset <= file && size >= 0 && size <= file - offset);
    }
  }

  Error read_error(const Reply& reply) {
    require(reply.kind == Reply::Kind::error && reply.size <= longest_text);
    std::string text(reply.size, '\0');
    process_->channel().read(std::as_writable_bytes(std::span(text)));
    const bool is_plausible = reply.error == ErrorCode::limit_exceeded ||
                              reply.error == ErrorCode::bad_argument ||
                              reply.error == ErrorCode::out_of_memory;
    return {is_plausible ? reply.error : ErrorCode::bad_image, text};
  }

  [[nodiscard]] bool is_size(int64_t width, int64_t height) const {
    return std::min(width, height) >= 1 && std::max(width, height) <= INT_MAX &&
           width * height <= limits_.pixels;
  }

  static void require(bool condition) {
    if (!condition) fail(ErrorCode::bad_image, "the picture's decoder has gone astray");
  }

  const Format& format_;
  ByteSource& bytes_;
  const PictureLimits& limits_;
  const PictureReader::Watch& watch_;
  std::unique_ptr<Process> process_;
  Header header_;
  std::vector<Attachment> attachments_;
  Request step_{Request::Kind::first};
  Clock::duration waited_{};
  Clock::time_point last_look_;
};

}  // namespace

std::unique_ptr<FrameSource> open_confined(const Format& format, ByteSource& bytes,
                                           const PictureLimits& limits,
                                           const PictureReader::Watch& watch) {
  auto frames = std::make_unique<ConfinedFrames>(format, bytes, limits, watch);
  frames->open();
  return frames;
}

}  // namespace infer
