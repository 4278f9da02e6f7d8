// infer-decoder FORMAT: decodes the files that its parent sends, and can do nothing else.
#include <algorithm>
#include <cerrno>
#include <cstdlib>

#include "base/error.h"
#include "base/file.h"
#include "base/os/memory.h"
#include "base/os/sandbox.h"
#include "pictures/media/confined/channel.h"
#include "pictures/media/confined/messages.h"
#include "pictures/media/formats.h"

namespace infer::confined {
namespace {

using Seconds = std::chrono::duration<double>;

/// The most free memory that an idle decoder keeps for its next picture.
constexpr int kept_bytes = 32 << 20;

/// A picture's bytes follow its opening. A video's are asked for.
class ParentsBytes final : public ByteSource {
 public:
  ParentsBytes(Channel& channel, std::size_t size, bool is_video)
      : ByteSource(size), channel_(channel), must_ask_(is_video) {
    if (!is_video) whole();
  }

  void read(std::size_t offset, std::span<std::byte> into) override {
    if (!must_ask_) return channel_.read(into);
    for (std::size_t done = 0; done < into.size(); done += longest_read) {
      const auto piece = into.subspan(done, std::min(longest_read, into.size() - done));
      channel_.write_value(
          Reply{.kind = Reply::Kind::read, .offset = offset + done, .size = piece.size()});
      channel_.send();
      channel_.receive();
      channel_.read(piece);
    }
  }

 private:
  Channel& channel_;
  bool must_ask_;
};

/// One file, from its opening until the parent's nudge.
class Visit {
 public:
  explicit Visit(Channel& channel)
      : channel_(channel),
        opening_(channel.read_value<Opening>()),
        format_(format_named(opening_.format.data())),
        bytes_(channel, opening_.size, format_.codec->is_video) {}

  void answer(const Request& request) {
    try {
      std::optional<Frame> frame = perform(request);
      Reply reply{frame ? Reply::Kind::frame : Reply::Kind::nothing, frames_->header()};
      if (frame) return send(*frame, reply);
      if (request.kind != Request::Kind::open) {
        const std::vector<Attachment> found = frames_->attachments();
        std::ranges::copy(found, reply.attachments.begin());
        reply.attachment_count = found.size();
      }
      channel_.write_value(reply);
    } catch (const Error& error) {
      if (error.code() == ErrorCode::out_of_memory && errno == ENOMEM) throw std::bad_alloc();
      const std::string_view text = std::string_view(error.what()).substr(0, longest_text);
      channel_.write_value(
          Reply{.kind = Reply::Kind::error, .error = error.code(), .size = text.size()});
      channel_.write(as_bytes(text));
    }
    channel_.send();
  }

 private:
  std::optional<Frame> perform(const Request& request) {
    using enum Request::Kind;
    if (request.kind != next && request.kind != in_full) {
      set_processor_time_left(opening_.limits.decode_time);
      reached_ = 0;
    }
    switch (request.kind) {
      case open: frames_ = FrameSource::open(format_, bytes_, opening_.limits); return std::nullopt;
      case pick: return Frame{frames_->pick(request.index, request.wishes)};
      case in_full: return Frame{frames_->in_full()};
      case first: frames_->rewind(request.wishes); break;
      case next: break;
    }
    std::optional<Frame> frame = frames_->next();
    if (frame && format_.codec->is_video) {
      constexpr double for_each_second = 4;
      add_processor_time(Seconds(for_each_second * std::max(frame->seconds - reached_, 0.0)));
      reached_ = std::max(reached_, frame->seconds);
    }
    return frame;
  }

  void send(const Frame& frame, Reply reply) {
    const Picture& picture = frame.picture;
    reply.index = frame.index;
    reply.seconds = frame.seconds;
    reply.reading = frame.reading;
    reply.x = picture.x();
    reply.y = picture.y();
    reply.alpha_planes = picture.is_opaque() ? 0 : 1;
    const int64_t pixels = picture.area().pixels();
    channel_.write_value(reply);
    channel_.write(std::as_bytes(std::span(picture.pixel(0, 0), pixels * Picture::channels)));
    channel_.write(std::as_bytes(std::span(picture.alpha(0, 0), pixels * reply.alpha_planes)));
    channel_.send();
  }

  Channel& channel_;
  const Opening opening_;
  const Format& format_;
  ParentsBytes bytes_;
  std::unique_ptr<FrameSource> frames_;
  double reached_ = 0;  // The seconds of a video that have earned their time.
};

/// Returns whether it is ready.
bool greet(Channel& channel, std::string_view format) {
  Greeting greeting;
  std::string failure;
  try {
    if (const auto load = format_named(format).codec->load) load();
    load_colour_library();
  } catch (const Error& error) {
    failure = error.what();
    greeting.failure = error.code();
    greeting.failure_size = static_cast<std::uint32_t>(failure.size());
  }
  greeting.address_space = address_space_in_use();
  // After a failed allocation libseccomp may spin, and its failure must not pass for the kernel's.
  set_processor_time_left(Seconds(0.5));
  errno = 0;
  greeting.filter_error = enter_sandbox();
  if (errno == ENOMEM) throw std::bad_alloc();
  set_processor_time_left({});
  channel.write_value(greeting);
  channel.write(as_bytes(failure));
  channel.send();
  return failure.empty();
}

void serve(std::string_view format) {
  prepare_for_sandbox();
  set_heap_thresholds(16 << 20, kept_bytes);
  Channel channel(Link::to_parent());
  if (!greet(channel, format)) return;
  std::optional<Visit> visit;
  while (true) {
    if (!channel.receive()) {
      set_processor_time_left({});
      visit.reset();
      trim_heap(kept_bytes);  // A few live bytes at its top would keep all below them.
      continue;
    }
    const auto request = channel.read_value<Request>();
    if (request.kind == Request::Kind::open) visit.emplace(channel);
    visit.value().answer(request);
  }
}

}  // namespace
}  // namespace infer::confined

int main(int argc, char** argv) {
  using namespace infer;
  int status = EXIT_FAILURE;
  try {
    if (argc == 2) confined::serve(argv[1]);
  } catch (const Channel::Broken&) {
    status = EXIT_SUCCESS;  // The parent has gone.
  } catch (const std::exception&) {
    if (current_error().code() == ErrorCode::out_of_memory) status = short_of_memory_status;
  }
  std::_Exit(status);  // The libraries' destructors would want what the sandbox forbids.
}
