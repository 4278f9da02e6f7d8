// Cryptographic hashes, by Nettle.
#pragma once

#include <fmt/format.h>
#include <nettle/sha1.h>
#include <nettle/sha2.h>

#include <array>

#include "base/file.h"

namespace infer {

template <typename Context, std::size_t length, auto start, auto update, auto finish>
class Digest {
 public:
  Digest() { start(&context_); }

  void add(std::span<const std::byte> bytes) {
    update(&context_, bytes.size(), reinterpret_cast<const std::uint8_t*>(bytes.data()));
  }

  void add_file(const std::filesystem::path& path) {
    const InputFile file(path);
    std::array<std::byte, std::size_t{1} << 16U> chunk{};
    while (const std::size_t count = file.read(chunk)) add(std::span(chunk).first(count));
  }

  /// In hexadecimal. It starts the hash afresh.
  std::string text() {
    std::array<std::uint8_t, length> bytes{};
    finish(&context_, length, bytes.data());
    return fmt::format("{:02x}", fmt::join(bytes, ""));
  }

 private:
  Context context_{};
};

using Sha1 = Digest<sha1_ctx, SHA1_DIGEST_SIZE, sha1_init, sha1_update, sha1_digest>;
using Sha256 = Digest<sha256_ctx, SHA256_DIGEST_SIZE, sha256_init, sha256_update, sha256_digest>;

inline std::string sha256_of(std::span<const std::byte> bytes) {
  Sha256 hash;
  hash.add(bytes);
  return hash.text();
}

inline std::string sha256_of(const std::filesystem::path& file) {
  Sha256 hash;
  hash.add_file(file);
  return hash.text();
}

}  // namespace infer
