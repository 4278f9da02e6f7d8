#include "pictures/media/whole_file.h"

#include "base/error.h"
#include "pictures/media/confined/confined_frames.h"

namespace infer {
namespace {

class WholeFile final : public FrameSource {
 public:
  WholeFile(const Format& format, ByteSource& bytes, const PictureLimits& limits,
            const PictureReader::Watch& watch)
      : format_(format), bytes_(bytes), limits_(limits), watch_(watch), own_(open(format, bytes)) {}

  [[nodiscard]] Header header() const override { return own_->header(); }

  Picture pick(int index, const Wishes& wishes) override { return own_->pick(index, wishes); }

  void rewind(const Wishes& wishes) override {
    wishes_ = wishes;
    attached_.reset();
    places_.clear();
    opened_ = 0;
    own_->rewind(wishes);
  }

  /// The frames of an attachment count as further readings of the file's first frame.
  std::optional<Frame> next() override {
    if (opened_ == 0) {
      if (std::optional<Frame> frame = own_->next()) return frame;
      add_places(own_->attachments(), 0);
      if (places_.empty()) return std::nullopt;
    }
    std::optional<Frame> frame =
        about(std::string(to_string(Reading::attachment)), [&] { return next_attached(); });
    if (!frame) return std::nullopt;
    return Frame{std::move(frame->picture), 0, frame->seconds, Reading::attachment};
  }

  Picture in_full() override { return (attached_ ? attached_ : own_)->in_full(); }

 private:
  [[nodiscard]] std::unique_ptr<FrameSource> open(const Format& format, ByteSource& bytes) const {
    return limits_.decoders == Decoders::confined ? open_confined(format, bytes, limits_, watch_)
                                                  : FrameSource::open(format, bytes, limits_);
  }

  /// `start` is the offset of the file that holds them.
  void add_places(const std::vector<Attachment>& found, int64_t start) {
    for (const auto& [offset, size] : found) places_.push_back({start + offset, size});
    if (places_.size() > most_attachments) {
      fail(ErrorCode::limit_exceeded, "the {} is past the limit of {} attached files", format_.name,
           most_attachments);
    }
  }

  std::optional<Frame> next_attached() {
    while (true) {
      if (attached_) {
        if (std::optional<Frame> frame = attached_->next()) return frame;
        add_places(attached_->attachments(), places_[opened_ - 1].offset);
        attached_.reset();
      }
      if (opened_ == places_.size()) return std::nullopt;
      const auto [offset, size] = places_[opened_++];
      attached_bytes_ = ByteSource::part_of(bytes_, offset, size);
      attached_ = open(decodable_format(attached_bytes_->head()), *attached_bytes_);
      attached_->rewind(wishes_);
    }
  }

  const Format& format_;
  ByteSource& bytes_;
  const PictureLimits& limits_;
  const PictureReader::Watch& watch_;
  std::unique_ptr<FrameSource> own_;

  Wishes wishes_;
  std::vector<Attachment> places_;  // Nested attachments included.
  std::size_t opened_ = 0;
  std::unique_ptr<ByteSource> attached_bytes_;
  std::unique_ptr<FrameSource> attached_;
};

}  // namespace

std::unique_ptr<FrameSource> open_whole_file(const Format& format, ByteSource& bytes,
                                             const PictureLimits& limits,
                                             const PictureReader::Watch& watch) {
  return std::make_unique<WholeFile>(format, bytes, limits, watch);
}

}  // namespace infer
