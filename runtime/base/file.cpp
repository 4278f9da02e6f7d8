#include "base/file.h"

#include "base/error.h"
#include "base/text.h"

namespace infer {

std::string InputFile::read(std::size_t count) const {
  std::string bytes(count, '\0');
  bytes.resize(read(std::as_writable_bytes(std::span(bytes))));
  return bytes;
}

std::string InputFile::read_all(std::size_t limit, std::string head) const {
  constexpr std::size_t chunk_size = 1U << 16U;
  const std::uint64_t length = size();
  if (length <= limit) head.reserve(length);
  while (length <= limit && head.size() <= limit) {
    const std::string chunk = read(chunk_size);
    if (chunk.empty()) return head;
    head += chunk;
  }
  fail(ErrorCode::limit_exceeded, "the file is past the limit of {} MiB", limit >> 20U);
}

std::string read_text_file(const std::filesystem::path& path) {
  return about(path, [&] { return std::string(decode_text(InputFile(path).read_all(1U << 20U))); });
}

std::string_view failed_download(std::string_view head) {
  if (head.empty()) return "empty";
  if (head.starts_with("version https://git-lfs")) {
    return "a Git LFS pointer (run 'git lfs pull' to fetch the real one)";
  }
  const std::string start = lower_case(trimmed(without_bom(head).substr(0, 256)));
  for (const std::string_view tag : {"<!doctype html", "<html", "<head", "<body"}) {
    if (start.starts_with(tag)) return "an HTML page (download the file itself, not its web page)";
  }
  return {};
}

}  // namespace infer
