#include "base/os/link.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <system_error>

#include "base/os/linux/descriptors.h"

namespace infer {
namespace {

[[noreturn]] void fail_to_link(int error) {
  throw std::system_error(error, std::generic_category());
}

/// Moves the file to a descriptor above `window_descriptor`. A lower number may belong to a closed
/// standard stream, or be overwritten when the child's descriptors are set up.
File out_of_the_way(File opened) {
  if (!opened.is_open()) fail_to_link(errno);
  if (opened.descriptor() > window_descriptor) return opened;
  return out_of_the_way(File(fcntl(opened.descriptor(), F_DUPFD_CLOEXEC, window_descriptor + 1)));
}

/// The window is sealed, because a child that shrank it could crash the parent.
File make_window() {
  rlimit file_size{};
  getrlimit(RLIMIT_FSIZE, &file_size);
  if (file_size.rlim_cur < Link::window_size) fail_to_link(EFBIG);  // Trying would raise SIGXFSZ.
  File window = out_of_the_way(File(memfd_create("infer-pixels", MFD_CLOEXEC | MFD_ALLOW_SEALING)));
  if (ftruncate(window.descriptor(), Link::window_size) != 0 ||
      fcntl(window.descriptor(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0) {
    fail_to_link(errno);
  }
  return window;
}

}  // namespace

std::pair<Link, Link::FarEnd> Link::create() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) fail_to_link(errno);
  std::array sockets{File(ends[0]), File(ends[1])};
  FarEnd theirs{out_of_the_way(std::move(sockets[1])), make_window()};
  Link ours(out_of_the_way(std::move(sockets[0])), theirs.window);
  return {std::move(ours), std::move(theirs)};
}

Link Link::to_parent() { return {File(words_descriptor), File(window_descriptor)}; }

Link::Link(File words, const File& window) : words_(std::move(words)) {
  void* start =
      mmap(nullptr, window_size, PROT_READ | PROT_WRITE, MAP_SHARED, window.descriptor(), 0);
  if (start == MAP_FAILED) throw std::bad_alloc();
  window_.reset(static_cast<std::byte*>(start));
}

void Link::Unmap::operator()(std::byte* window) const { munmap(window, window_size); }

bool Link::send(std::uint32_t word) const noexcept {
  return ::send(words_.descriptor(), &word, sizeof word, MSG_NOSIGNAL | MSG_DONTWAIT) ==
         sizeof word;
}

std::optional<std::uint32_t> Link::receive() const {
  std::uint32_t word = 0;
  const auto size = TEMP_FAILURE_RETRY(recv(words_.descriptor(), &word, sizeof word, 0));
  return size == sizeof word ? std::optional(word) : std::nullopt;
}

bool Link::is_ready(std::chrono::milliseconds time) const {
  pollfd news{.fd = words_.descriptor(), .events = POLLIN, .revents = 0};
  return poll(&news, 1, static_cast<int>(time.count())) > 0;
}

}  // namespace infer
