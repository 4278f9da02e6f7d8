#include "support/system.h"

#include <sys/stat.h>

namespace infer::test {

bool has_symbolic_links() { return true; }

bool make_named_pipe(const std::filesystem::path& path) {
  mkfifo(path.c_str(), 0600);
  return true;
}

std::ptrdiff_t count_threads() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
}

}  // namespace infer::test
