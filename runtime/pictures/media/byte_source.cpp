#include "pictures/media/byte_source.h"

#include <algorithm>

#include "base/error.h"
#include "base/file.h"
#include "pictures/media/formats.h"

namespace infer {
namespace {

template <typename Contents>
class InMemory final : public ByteSource {
 public:
  explicit InMemory(Contents contents)
      : ByteSource(contents.size()), contents_(std::move(contents)) {}

  void read(std::size_t offset, std::span<std::byte> into) override {
    std::ranges::copy(whole().subspan(offset, into.size()), into.begin());
  }
  Encoded whole() override { return std::as_bytes(std::span(contents_)); }

 private:
  Contents contents_;
};

class OnDisk final : public ByteSource {
 public:
  explicit OnDisk(std::unique_ptr<InputFile> file)
      : ByteSource(file->size()), file_(std::move(file)) {}

  void read(std::size_t offset, std::span<std::byte> into) override {
    file_->seek(offset);
    if (file_->read(into) < into.size())
      fail(ErrorCode::io_error, "the file shrank as it was read");
  }

 private:
  std::unique_ptr<InputFile> file_;
};

class PartOfFile final : public ByteSource {
 public:
  PartOfFile(ByteSource& file, std::size_t offset, std::size_t size)
      : ByteSource(size), file_(file), offset_(offset) {}

  void read(std::size_t offset, std::span<std::byte> into) override {
    file_.read(offset_ + offset, into);
  }

 private:
  ByteSource& file_;
  std::size_t offset_;
};

}  // namespace

std::unique_ptr<ByteSource> ByteSource::part_of(ByteSource& file, std::size_t offset,
                                                std::size_t size) {
  return std::make_unique<PartOfFile>(file, offset, size);
}

std::unique_ptr<ByteSource> ByteSource::of(Encoded bytes) {
  return std::make_unique<InMemory<Encoded>>(bytes);
}

std::unique_ptr<ByteSource> ByteSource::open(const std::filesystem::path& path,
                                             const PictureLimits& limits) {
  auto file = std::make_unique<InputFile>(path);
  std::string head = file->read(format_head);
  if (decodable_format(head).codec->is_video && file->size() > 0) {
    return std::make_unique<OnDisk>(std::move(file));
  }
  try {
    return std::make_unique<InMemory<std::string>>(
        file->read_all(limits.file_bytes, std::move(head)));
  } catch (const Error& error) {
    if (error.code() == ErrorCode::limit_exceeded) fail_file_limit(limits);
    throw;
  }
}

std::string ByteSource::head() {
  std::string bytes(std::min(size_, format_head), '\0');
  read(0, std::as_writable_bytes(std::span(bytes)));
  return bytes;
}

Encoded ByteSource::whole() {
  if (!copy_) {
    Buffer bytes(size_);
    read(0, {bytes.data(), size_});
    copy_ = std::move(bytes);
  }
  return {copy_->data(), size_};
}

void fail_file_limit(const PictureLimits& limits) {
  fail(ErrorCode::limit_exceeded, "the file is past the limit of {} bytes", limits.file_bytes);
}

}  // namespace infer
