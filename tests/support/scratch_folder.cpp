#include "support/scratch_folder.h"

#include <random>
#include <string>

#include "base/draft.h"
#include "base/file.h"

namespace infer::test {

namespace fs = std::filesystem;

ScratchFolder::ScratchFolder() {
  std::random_device random;
  do {
    path_ = fs::temp_directory_path() / ("infer-test-" + std::to_string(random()));
  } while (!fs::create_directory(path_));
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

fs::path ScratchFolder::write(const fs::path& name, std::string_view contents) {
  fs::path file = path_ / name;
  fs::create_directories(file.parent_path());
  replace_file(file, {as_bytes(contents)});
  return file;
}

}  // namespace infer::test
