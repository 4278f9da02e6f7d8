// SHA-256 and SHA-1, by FIPS 180-4. They are written here because the engine links no library.
#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>

#include "base/file.h"

namespace infer {

/// An incremental hash of all the bytes that have been added.
class Digest {
 public:
  using State = std::array<std::uint32_t, 8>;
  /// The compression function, which mixes whole 64-byte blocks into the state.
  using Compress = void (*)(State&, std::span<const std::byte> blocks);

  /// With `is_accelerated`, uses the processor's SHA instructions if it has them.
  static Digest sha256(bool is_accelerated = true);
  static Digest sha1();

  void add(std::span<const std::byte> bytes);
  void add_file(const std::filesystem::path& path);

  /// The hash so far, in hexadecimal.
  [[nodiscard]] std::string text() const;

 private:
  Digest(Compress compress, State state, int words)
      : compress_(compress), state_(state), words_(words) {}

  Compress compress_;
  State state_;
  int words_;
  std::array<std::byte, 64> block_{};  // Holds the last `length_ % 64` bytes.
  std::uint64_t length_ = 0;
};

std::string sha256_of(std::span<const std::byte> bytes);
std::string sha256_of(const std::filesystem::path& file);

}  // namespace infer
