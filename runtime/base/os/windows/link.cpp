#include "base/os/link.h"

#include "base/os/environment.h"
#include "base/os/windows/children.h"
#include "base/os/windows/pipe.h"

namespace infer {

std::pair<Link, Link::FarEnd> Link::create() {
  auto [ours, theirs] = make_pipe(FILE_FLAG_OVERLAPPED);
  File window = owning(
      CreateFileMappingW(INVALID_HANDLE_VALUE, nullptr, PAGE_READWRITE, 0, window_size, nullptr));
  require(window.is_open());
  Link link(std::move(ours), window);
  return {std::move(link), FarEnd{std::move(theirs), std::move(window)}};
}

Link Link::to_parent() {
  return {File(std::stoi(environment(words_variable))),
          File(std::stoi(environment(window_variable)))};
}

Link::Link(File words, const File& window) : words_(std::move(words)) {
  window_.reset(
      static_cast<std::byte*>(MapViewOfFile(handle_of(window), FILE_MAP_WRITE, 0, 0, window_size)));
  if (!window_) throw std::bad_alloc();
}

void Link::Unmap::operator()(std::byte* window) const { UnmapViewOfFile(window); }

bool Link::send(std::uint32_t word) const noexcept {
  return write_pipe(words_, std::as_bytes(std::span(&word, 1))).bytes == sizeof word;
}

std::optional<std::uint32_t> Link::receive() const {
  std::uint32_t word = 0;
  const Transfer read = read_pipe(words_, std::as_writable_bytes(std::span(&word, 1)), INFINITE);
  return read.bytes == sizeof word ? std::optional(word) : std::nullopt;
}

bool Link::is_ready(std::chrono::milliseconds time) const {
  return !read_pipe(words_, {}, static_cast<DWORD>(time.count())).timed_out;
}

}  // namespace infer
