#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace infer::server {

/// The secret that clients must send, if there is one.
class Token {
 public:
  /// From `file`, or else from INFER_TOKEN. Throws if either is given but holds no usable token: a
  /// secret that failed to arrive must not leave the server open.
  explicit Token(const std::filesystem::path& file);

  bool operator==(const Token&) const = default;  ///< Not for what a client sent.

  [[nodiscard]] bool is_set() const { return !secret_.empty(); }

  /// Checks an Authorization header, in a time that reveals nothing about the secret.
  [[nodiscard]] bool admits(std::string_view authorization) const;
  /// Checks a bare token in the same way.
  [[nodiscard]] bool is(std::string_view given) const;

 private:
  std::string secret_;
};

}  // namespace infer::server
