#include "media/reader.h"

#include "base/error.h"
#include "base/file.h"
#include "media/formats.h"

namespace infer {
namespace {

[[noreturn]] void fail_file_limit(const PictureLimits& limits) {
  fail(ErrorCode::limit_exceeded, "the file is past the limit of {} bytes", limits.file_bytes);
}

/// What is no picture is refused from its first bytes, however long it is.
std::string read_picture_file(const std::filesystem::path& path, const PictureLimits& limits) {
  const InputFile file(path);
  std::string head = file.read(256);
  decodable_format(head);
  try {
    return file.read_all(limits.file_bytes, std::move(head));
  } catch (const Error& error) {
    if (error.code() == ErrorCode::limit_exceeded) fail_file_limit(limits);
    throw;
  }
}

}  // namespace

PictureReader::State::State(Encoded bytes, const PictureLimits& limits) { open(bytes, limits); }

PictureReader::State::State(const std::filesystem::path& path, const PictureLimits& limits)
    : path_(path.string()), contents_(read_picture_file(path, limits)) {
  open(as_bytes(contents_), limits);
}

void PictureReader::State::open(Encoded bytes, const PictureLimits& limits) {
  const Format& format = decodable_format(as_text(bytes));
  if (bytes.size() > limits.file_bytes) fail_file_limit(limits);
  format_ = format.name;
  decoder_ = format.open(bytes, limits);
}

Picture PictureReader::State::decode(int frame, LeastSize least) {
  const auto body = [&] {
    if (frame < 0 || frame >= decoder_->header().frames) {
      fail(ErrorCode::bad_argument, "there is no frame {} among the picture's {}", frame,
           decoder_->header().frames);
    }
    return decoder_->decode(frame, least);
  };
  return path_.empty() ? guarded(body) : about(path_, body);
}

PictureReader::PictureReader(std::unique_ptr<State> state) : state_(std::move(state)) {}

PictureReader::PictureReader(Bytes bytes, const PictureLimits& limits)
    : state_(guarded([&] { return std::make_unique<State>(bytes, limits); })) {}

PictureReader PictureReader::open(const std::filesystem::path& path, const PictureLimits& limits) {
  return PictureReader(about(path.string(), [&] { return std::make_unique<State>(path, limits); }));
}

PictureReader::PictureReader(PictureReader&& other) noexcept = default;
PictureReader& PictureReader::operator=(PictureReader&& other) noexcept = default;
PictureReader::~PictureReader() = default;

std::string_view PictureReader::format() const noexcept { return state_->format_; }

int PictureReader::width() const noexcept {
  return static_cast<int>(state_->decoder_->header().width);
}

int PictureReader::height() const noexcept {
  return static_cast<int>(state_->decoder_->header().height);
}

int PictureReader::frames() const noexcept {
  return static_cast<int>(state_->decoder_->header().frames);
}

Pixels PictureReader::frame(int index) {
  state_->shown_.reset();
  const Picture& picture = state_->shown_.emplace(state_->decode(index, std::nullopt));
  return {picture.pixel(0, 0), static_cast<int>(picture.width()),
          static_cast<int>(picture.height()), picture.width() * Picture::channels};
}

}  // namespace infer
