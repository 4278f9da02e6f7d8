#include "base/storage.h"

#include <sys/stat.h>

#include <cstdlib>
#include <random>

#include "base/error.h"
#include "base/file.h"

namespace infer {

namespace fs = std::filesystem;

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

fs::path cache_home() {
  if (fs::path folder = environment("XDG_CACHE_HOME"); folder.is_absolute()) return folder;
  const fs::path home = environment("HOME");
  return home.empty() ? home : home / ".cache";
}

void replace_file(const fs::path& path, std::string_view contents) {
  std::random_device random;  // Process numbers repeat between containers that share a volume.
  const fs::path draft = fmt::format("{}.{:08x}{:08x}", path.string(), random(), random());
  std::error_code error;
  try {
    write_file(draft, {as_bytes(contents)});
    fs::rename(draft, path, error);
    if (error) fail(ErrorCode::io_error, "cannot write: {}", error.message());
  } catch (const Error&) {
    fs::remove(draft, error);
    throw;
  }
}

std::string file_stamp(const fs::path& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) return "missing";
  return fmt::format("{}:{}:{}.{}", status.st_ino, status.st_size, status.st_ctim.tv_sec,
                     status.st_ctim.tv_nsec);
}

}  // namespace infer
