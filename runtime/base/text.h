// Plain text, in UTF-8.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace infer {

/// Changes only ASCII letters.
std::string lower_case(std::string_view text);

std::string_view trimmed(std::string_view text);

/// Returns the part of `text` before `separator`, and removes that part and the separator from
/// `text`.
std::string_view take_until(std::string_view& text, char separator);

/// Parses a decimal number. Returns nothing unless `text` is all digits.
std::optional<std::size_t> to_count(std::string_view text);

inline constexpr std::string_view hex_digits = "0123456789abcdefABCDEF";

/// Whether `text` holds a run of `length` hexadecimal digits.
bool holds_hex_run(std::string_view text, std::size_t length);

/// Makes valid UTF-8 of `bytes`, by writing each invalid byte as an escape such as \xe8.
std::string as_utf8(std::string_view bytes);

/// Like as_utf8(), for a file's name. A literal "\x" in the name becomes "\x5cx", so that different
/// names never give the same text.
std::string name_as_utf8(std::string_view name);

/// Whether `text` fits a pattern in which * stands for any characters, and ? for any one.
bool matches_wildcards(std::string_view pattern, std::string_view text);

std::string_view without_bom(std::string_view text);

/// The text of a file that a user has saved: its bytes without a byte-order mark. Throws bad_config
/// for UTF-16 and for binary files, which hold NUL bytes.
std::string_view decode_text(std::string_view bytes);

}  // namespace infer
