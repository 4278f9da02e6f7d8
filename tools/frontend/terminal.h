// Text for people. Results go to standard output, and all else to standard error.
#pragma once

#include <cstddef>
#include <cstdio>
#include <string>
#include <string_view>

#include <cstdint>
#include "base/os/environment.h"

namespace infer::cli {

enum class Style { bold = 1, dim = 2, red = 31, green = 32, yellow = 33 };

/// `text` in a style if `stream` is a terminal and NO_COLOR is unset, and as it is otherwise.
std::string styled(std::string_view text, Style style, std::FILE* stream = stdout);

/// `text` with its control characters escaped, so that a file's name can neither start a new line
/// nor send commands to the terminal.
std::string printable(std::string_view text);

/// The length in characters, not in bytes.
std::size_t text_width(std::string_view text);

/// A bar that fills `fraction` of `width` columns, to an eighth of a column.
std::string bar(double fraction, int width);

/// Each prints one line on standard error.
void print_error(std::string_view message);
void print_notice(std::string_view message);

/// Throws if any write to standard output has failed, as on a full disk.
void flush_output();

/// For hub::Listener::progress. Draws on standard error, if that is a terminal.
void print_download(std::uintmax_t done, std::uintmax_t total);

}  // namespace infer::cli
