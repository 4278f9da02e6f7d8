#include "base/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <system_error>

#include "base/error.h"

namespace infer {

void fail_with_errno(std::string_view action) {
  const bool is_shortage = errno == ENOMEM || errno == EMFILE || errno == ENFILE;
  fail(is_shortage ? ErrorCode::out_of_memory : ErrorCode::io_error, "cannot {}: {}", action,
       std::generic_category().message(errno));
}

InputFile::InputFile(const std::filesystem::path& path)
    : descriptor_(open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
  if (descriptor_ < 0) fail_with_errno("open");
  struct stat status {};
  if (fstat(descriptor_, &status) == 0 && S_ISREG(status.st_mode)) size_ = status.st_size;
}

InputFile::~InputFile() { close(descriptor_); }

void InputFile::seek(std::uint64_t offset) const {
  if (lseek(descriptor_, static_cast<off_t>(offset), SEEK_SET) < 0) fail_with_errno("seek");
}

std::size_t InputFile::read(std::span<std::byte> bytes) const {
  std::size_t done = 0;
  while (done < bytes.size()) {
    const ssize_t count = ::read(descriptor_, bytes.data() + done, bytes.size() - done);
    if (count == 0) break;
    if (count < 0 && errno != EINTR) fail_with_errno("read");
    if (count > 0) done += count;
  }
  return done;
}

std::string InputFile::read(std::size_t count) const {
  std::string bytes(count, '\0');
  bytes.resize(read(std::as_writable_bytes(std::span(bytes))));
  return bytes;
}

std::string InputFile::read_all(std::size_t limit, std::string head) const {
  constexpr std::size_t chunk_size = 1U << 16U;
  if (size_ <= limit) head.reserve(size_);
  while (size_ <= limit && head.size() <= limit) {
    const std::string chunk = read(chunk_size);
    if (chunk.empty()) return head;
    head += chunk;
  }
  fail(ErrorCode::limit_exceeded, "the file is past the limit of {} MiB", limit >> 20U);
}

std::string_view failed_download(std::string_view head) {
  if (head.empty()) return "empty";
  if (head.starts_with("version https://git-lfs")) {
    return "a Git LFS pointer (run 'git lfs pull' to fetch the real one)";
  }
  std::string start(head.substr(0, 256));
  start.erase(0, start.find_first_not_of(" \t\r\n\xEF\xBB\xBF"));
  for (char& c : start) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  for (const std::string_view tag : {"<!doctype html", "<html", "<head", "<body"}) {
    if (start.starts_with(tag)) return "an HTML page (download the file itself, not its web page)";
  }
  return {};
}

}  // namespace infer
