#include "frontend/terminal.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cmath>
#include <system_error>

namespace infer::cli {
namespace {

void print_line(std::string_view prefix, std::string_view message) {
  std::fputs(fmt::format("{} {}\n", prefix, printable(message)).c_str(), stderr);
}

}  // namespace

std::string styled(std::string_view text, Style style, std::FILE* stream) {
  if (!is_terminal(stream) || !environment("NO_COLOR").empty()) return std::string(text);
  return fmt::format("\x1b[{}m{}\x1b[0m", static_cast<int>(style), text);
}

std::string printable(std::string_view text) {
  std::string result;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const auto byte = static_cast<unsigned char>(text[i]);
    const auto next = static_cast<unsigned char>(i + 1 < text.size() ? text[i + 1] : 0);
    if (byte < 0x20 || byte == 0x7F) {
      result += fmt::format("\\x{:02x}", byte);
    } else if (byte == 0xC2 && next >= 0x80 && next < 0xA0) {  // The C1 controls, in UTF-8.
      result += fmt::format("\\x{:02x}", next);
      ++i;
    } else {
      result += text[i];
    }
  }
  return result;
}

std::size_t text_width(std::string_view text) {
  return std::ranges::count_if(
      text, [](char c) { return (static_cast<unsigned char>(c) & 0xC0U) != 0x80; });
}

std::string bar(double fraction, int width) {
  constexpr std::array eighths{" ", "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█"};
  const long filled = std::lround(std::clamp(fraction, 0.0, 1.0) * width * 8);
  std::string text;
  for (long column = 0; column < width; ++column) {
    text += eighths.at(std::clamp(filled - column * 8, 0L, 8L));
  }
  return text;
}

void print_error(std::string_view message) {
  print_line(styled("infer: error:", Style::red, stderr), message);
}

void print_notice(std::string_view message) {
  print_line(styled("infer:", Style::dim, stderr), message);
}

void print_download(std::uintmax_t done, std::uintmax_t total) {
  if (!is_terminal(stderr)) return;
  const double done_mb = static_cast<double>(done) / 1e6;
  const double total_mb = static_cast<double>(total) / 1e6;
  if (total_mb >= 1)
    fmt::print(stderr, "\r{:3.0f}%  {:.1f} of {:.1f} MB\x1b[K", 100 * done_mb / total_mb, done_mb,
               total_mb);
  if (total == 0) std::fputs("\r\x1b[K", stderr);
}

void flush_output() {
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot write the results");
  }
}

}  // namespace infer::cli
