#include "base/digest.h"
#include "base/error.h"
#include "base/file.h"
#include "pictures/media/picture_view.h"
#include "pictures/media/whole_file.h"

namespace infer {

/// Adds to a file's frames what every caller wants: the watch, and the file's name in errors.
class PictureReader::State final : public FrameSource {
  template <typename Body>
  auto watched(const Body& body) {
    const auto step = [&] {
      if (watch_) watch_();
      return body();
    };
    return name_.empty() ? guarded(step) : about(name_, step);
  }

 public:
  State(std::unique_ptr<ByteSource> bytes, const PictureLimits& limits, std::string name,
        Watch watch)
      : name_(std::move(name)),
        watch_(std::move(watch)),
        limits_(limits),
        bytes_(std::move(bytes)) {
    format = &decodable_format(bytes_->head());
    if (bytes_->size() > limits.file_bytes) fail_file_limit(limits);
    frames_ = open_whole_file(*format, *bytes_, limits_, watch_);
  }

  [[nodiscard]] Header header() const override { return frames_->header(); }
  Picture pick(int index, const Wishes& wishes) override {
    return watched([&] { return frames_->pick(index, wishes); });
  }
  void rewind(const Wishes& wishes) override {
    watched([&] { frames_->rewind(wishes); });
  }
  std::optional<Frame> next() override {
    return watched([&] { return frames_->next(); });
  }
  Picture in_full() override {
    return watched([&] { return frames_->in_full(); });
  }

  /// A video is not all in memory.
  std::string sha256() {
    return watched([&] {
      if (!format->codec->is_video) return sha256_of(bytes_->whole());
      Digest hash = Digest::sha256();
      std::vector<std::byte> piece(std::size_t{1} << 16U);
      for (std::size_t at = 0; at < bytes_->size(); at += piece.size()) {
        piece.resize(std::min(piece.size(), bytes_->size() - at));
        bytes_->read(at, piece);
        hash.add(piece);
      }
      return hash.text();
    });
  }

  const Format* format = nullptr;
  std::optional<Picture> shown;

 private:
  std::string name_;  // Empty for the caller's own bytes.
  Watch watch_;
  PictureLimits limits_;
  std::unique_ptr<ByteSource> bytes_;
  std::unique_ptr<FrameSource> frames_;
};

FrameSource& FrameSource::of(PictureReader& reader) { return *reader.state_; }

PictureReader::PictureReader(std::unique_ptr<State> state) : state_(std::move(state)) {}

PictureReader::PictureReader(Bytes bytes, const PictureLimits& limits, Watch watch)
    : state_(guarded([&] {
        return std::make_unique<State>(ByteSource::of(bytes), limits, "", std::move(watch));
      })) {}

PictureReader PictureReader::open(const std::filesystem::path& path, const PictureLimits& limits) {
  return PictureReader(about(path, [&] {
    return std::make_unique<State>(ByteSource::open(path, limits), limits, path.string(), nullptr);
  }));
}

PictureReader::PictureReader(PictureReader&& other) noexcept = default;
PictureReader& PictureReader::operator=(PictureReader&& other) noexcept = default;
PictureReader::~PictureReader() = default;

std::string_view PictureReader::format() const noexcept { return state_->format->name; }

bool PictureReader::is_video() const noexcept { return state_->format->codec->is_video; }

std::string PictureReader::sha256() { return state_->sha256(); }

int PictureReader::width() const noexcept { return static_cast<int>(state_->header().width); }

int PictureReader::height() const noexcept { return static_cast<int>(state_->header().height); }

int PictureReader::frames() const noexcept { return static_cast<int>(state_->header().frames); }

Pixels PictureReader::frame(int index) {
  state_->shown.reset();
  Picture& picture = state_->shown.emplace(state_->pick(index, {}));
  if (!picture.is_opaque()) guarded([&] { picture = PictureView(picture).copy(); });
  return {picture.pixel(0, 0), static_cast<int>(picture.width()),
          static_cast<int>(picture.height()), picture.width() * Picture::channels};
}

}  // namespace infer
