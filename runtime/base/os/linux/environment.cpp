#include "base/os/environment.h"

#include <sys/stat.h>

#include <cstdlib>

#include "base/error.h"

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

std::string file_stamp(const fs::path& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) return "missing";
  return fmt::format("{}:{}:{}.{}", status.st_ino, status.st_size, status.st_ctim.tv_sec,
                     status.st_ctim.tv_nsec);
}

}  // namespace infer
