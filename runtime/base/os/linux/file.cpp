#include "base/os/file.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>
#include <tuple>

#include "base/error.h"

namespace infer {
namespace {

namespace fs = std::filesystem;

constexpr mode_t usual_mode = 0666;
constexpr int creating = O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC;

void check_write(bool has_succeeded) {
  if (!has_succeeded) fail_with_errno("write");
}

}  // namespace

File::~File() {
  if (is_open()) ::close(descriptor_);
}

File File::open(const fs::path& path) {
  File file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file.is_open()) fail_with_errno("open");
  return file;
}

File File::create(const fs::path& path, const fs::path& replaced) {
  struct stat old {};
  const bool replaces = lstat(replaced.c_str(), &old) == 0 && S_ISREG(old.st_mode);
  File file(::open(path.c_str(), creating, replaces ? S_IRUSR | S_IWUSR : usual_mode));
  check_write(file.is_open());
  if (!replaces) return file;
  // Only root can give a file away, but any member of a group can give it that group.
  std::ignore = fchown(file.descriptor(), old.st_uid, old.st_gid) == 0 ||
                fchown(file.descriptor(), geteuid(), old.st_gid) == 0;
  fchmod(file.descriptor(), old.st_mode & ACCESSPERMS);
  return file;
}

std::optional<File> File::lock_folder(const fs::path& folder) {
  File file(::open(folder.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file.is_open() && errno == ENOENT) return std::nullopt;
  if (!file.is_open()) fail_with_errno("open");
  TEMP_FAILURE_RETRY(flock(file.descriptor(), LOCK_EX));
  struct stat held {};
  fstat(file.descriptor(), &held);
  if (file_id(folder) != FileId(held.st_dev, held.st_ino)) return std::nullopt;
  return file;
}

std::uint64_t File::size() const {
  struct stat status {};
  return fstat(descriptor_, &status) == 0 && S_ISREG(status.st_mode) ? status.st_size : 0;
}

void File::seek(std::uint64_t offset) const {
  if (lseek(descriptor_, static_cast<off_t>(offset), SEEK_SET) < 0) fail_with_errno("seek");
}

std::size_t File::read(std::span<std::byte> bytes) const {
  std::size_t done = 0;
  while (done < bytes.size()) {
    const ssize_t count = ::read(descriptor_, bytes.data() + done, bytes.size() - done);
    if (count == 0) break;
    if (count < 0 && errno != EINTR) fail_with_errno("read");
    if (count > 0) done += count;
  }
  return done;
}

void File::write(std::span<const std::byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = ::write(descriptor_, bytes.data(), bytes.size());
    check_write(count >= 0 || errno == EINTR);
    if (count > 0) bytes = bytes.subspan(count);
  }
}

void File::sync() const { check_write(fsync(descriptor_) == 0 || errno == EINVAL); }

void File::close() { check_write(::close(std::exchange(descriptor_, -1)) == 0); }

fs::path standard_input_path() { return "/dev/stdin"; }
fs::path null_device_path() { return "/dev/null"; }

void fail_with_errno(std::string_view action) {
  const bool is_shortage = errno == ENOMEM || errno == EMFILE || errno == ENFILE;
  fail(is_shortage ? ErrorCode::out_of_memory : ErrorCode::io_error, "cannot {}: {}", action,
       std::generic_category().message(errno));
}

bool rename_if_free(const fs::path& from, const fs::path& to) {
  if (renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), RENAME_NOREPLACE) == 0) return true;
  // NFS and others lack that flag. There an empty file claims the name first.
  const File claim(errno == EINVAL ? open(to.c_str(), creating, usual_mode) : -1);
  if (!claim.is_open() && errno == EEXIST) return false;
  check_write(claim.is_open() && std::rename(from.c_str(), to.c_str()) == 0);
  return true;
}

void require_writable(const fs::path& folder) { check_write(access(folder.c_str(), W_OK) == 0); }

std::vector<std::string> list_folder(const fs::path& folder) {
  std::vector<std::string> names;
  const auto close = [](DIR* stream) { closedir(stream); };
  const std::unique_ptr<DIR, decltype(close)> stream(opendir(folder.c_str()));
  while (const dirent* entry = stream ? (errno = 0, readdir(stream.get())) : nullptr) {
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") names.emplace_back(name);
  }
  if (errno != 0) fail_with_errno("list the folder");
  return names;
}

bool is_link(const fs::path& path) {
  std::error_code missing;
  return fs::is_symlink(path, missing);
}

fs::path canonical_path(const fs::path& path) {
  std::error_code missing;
  return fs::canonical(path, missing);
}

std::optional<FileId> file_id(const fs::path& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) return std::nullopt;
  return FileId(status.st_dev, status.st_ino);
}

std::string file_stamp(const fs::path& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) return "missing";
  return fmt::format("{}:{}:{}.{}", status.st_ino, status.st_size, status.st_ctim.tv_sec,
                     status.st_ctim.tv_nsec);
}

}  // namespace infer
