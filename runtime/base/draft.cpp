#include "base/draft.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <fstream>
#include <random>
#include <tuple>
#include <utility>

#include "base/error.h"
#include "base/file.h"

namespace infer {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view draft_prefix = ".infer-draft-";
constexpr mode_t usual_mode = 0666;
constexpr int creating = O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC;

void check(bool has_succeeded) {
  if (!has_succeeded) fail_with_errno("write");
}

}  // namespace

// The name has nothing of the target's, which may be as long as a name can be.
Draft::Draft(fs::path target) : target_(std::move(target)) {
  std::random_device random;  // Process numbers repeat between containers that share a volume.
  path_ = target_.parent_path() / fmt::format("{}{:08x}{:08x}", draft_prefix, random(), random());
  struct stat old {};
  replaces_ = lstat(target_.c_str(), &old) == 0 && S_ISREG(old.st_mode);
  descriptor_ = open(path_.c_str(), creating, replaces_ ? S_IRUSR | S_IWUSR : usual_mode);
  check(descriptor_ >= 0);
  if (!replaces_) return;
  // Only root can give a file away, but any member of a group can give it that group.
  std::ignore = fchown(descriptor_, old.st_uid, old.st_gid) == 0 ||
                fchown(descriptor_, geteuid(), old.st_gid) == 0;
  fchmod(descriptor_, old.st_mode & ACCESSPERMS);
}

Draft::~Draft() {
  if (descriptor_ >= 0) close(descriptor_);
  unlink(path_.c_str());
}

void Draft::write(std::span<const std::byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = ::write(descriptor_, bytes.data(), bytes.size());
    check(count >= 0 || errno == EINTR);
    if (count > 0) bytes = bytes.subspan(count);
  }
}

/// A power cut may lose a new file, but must not lose the old contents too.
void Draft::finish_writing() {
  if (descriptor_ < 0) return;
  if (replaces_) check(fsync(descriptor_) == 0 || errno == EINVAL);
  check(close(std::exchange(descriptor_, -1)) == 0);
}

void Draft::replace_target() {
  finish_writing();
  check(std::rename(path_.c_str(), target_.c_str()) == 0);
}

bool Draft::create_target() {
  finish_writing();
  if (renameat2(AT_FDCWD, path_.c_str(), AT_FDCWD, target_.c_str(), RENAME_NOREPLACE) == 0)
    return true;
  // NFS and others lack that flag. There an empty file claims the name first.
  const int claim = errno == EINVAL ? open(target_.c_str(), creating, usual_mode) : -1;
  if (claim < 0 && errno == EEXIST) return false;
  check(claim >= 0);
  close(claim);
  replace_target();
  return true;
}

fs::path behind_links(const fs::path& path) {
  std::error_code missing;
  const fs::path real = fs::canonical(path, missing);
  return missing ? path : real;
}

bool is_draft(const fs::path& file) { return file.filename().native().starts_with(draft_prefix); }

bool is_stream(const fs::path& path) {
  std::error_code missing;
  return fs::is_fifo(path, missing) || fs::is_character_file(path, missing);
}

void replace_file(const fs::path& path, std::initializer_list<std::span<const std::byte>> parts) {
  if (is_stream(path)) {
    std::ofstream stream(path, std::ios::binary);
    for (const auto part : parts) stream << as_text(part);
    return check(stream.flush().good());
  }
  Draft draft(behind_links(path));
  for (const auto part : parts) draft.write(part);
  draft.replace_target();
}

}  // namespace infer
