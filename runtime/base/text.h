// Plain text, in UTF-8.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace infer {

/// For ASCII letters.
std::string lower_case(std::string_view text);

std::string_view trimmed(std::string_view text);

/// Removes and returns what comes before `separator`, and removes that too.
std::string_view take_until(std::string_view& text, char separator);

/// Nothing unless `text` is all digits.
std::optional<std::size_t> to_count(std::string_view text);

inline constexpr std::string_view hex_digits = "0123456789abcdefABCDEF";

/// Whether `length` hexadecimal digits follow each other anywhere in it.
bool holds_hex_run(std::string_view text, std::size_t length);

/// With each byte that is not UTF-8 written as \xe8.
std::string as_utf8(std::string_view bytes);

/// The same for a file's name, where no two may become one: its own "\x" starts with \x5c.
std::string name_as_utf8(std::string_view name);

/// Whether `text` fits a pattern in which * stands for any characters, and ? for any one.
bool matches_wildcards(std::string_view pattern, std::string_view text);

std::string_view without_bom(std::string_view text);

/// The text of a file that a user has saved: its bytes without a byte-order mark. Throws bad_config
/// for UTF-16 and for binary files, which hold NUL bytes.
std::string_view decode_text(std::string_view bytes);

}  // namespace infer
