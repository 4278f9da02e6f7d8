#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "base/buffer.h"
#include "infer/picture.h"

namespace infer {

using Encoded = std::span<const std::byte>;

/// A file's bytes, wherever they are. A picture is taken whole, and a video piece by piece.
class ByteSource {
 public:
  explicit ByteSource(std::size_t size) : size_(size) {}
  ByteSource(const ByteSource&) = delete;
  ByteSource& operator=(const ByteSource&) = delete;
  virtual ~ByteSource() = default;

  // The bytes, or the file, must outlive the result.
  static std::unique_ptr<ByteSource> of(Encoded bytes);
  /// The part must lie within the file.
  static std::unique_ptr<ByteSource> part_of(ByteSource& file, std::size_t offset,
                                             std::size_t size);
  /// A file in no known format is refused from its first bytes, however long it is.
  static std::unique_ptr<ByteSource> open(const std::filesystem::path& path,
                                          const PictureLimits& limits);

  [[nodiscard]] std::size_t size() const { return size_; }

  /// Fills `into`, which may not reach past the end.
  virtual void read(std::size_t offset, std::span<std::byte> into) = 0;

  /// As many of the first bytes as tell a format.
  std::string head();

  /// The result lasts as long as the source.
  virtual Encoded whole();

 private:
  std::size_t size_;
  std::optional<Buffer> copy_;
};

[[noreturn]] void fail_file_limit(const PictureLimits& limits);

}  // namespace infer
