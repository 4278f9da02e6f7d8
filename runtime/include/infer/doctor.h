#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <vector>

#include "infer/export.h"
#include "infer/model.h"

namespace infer {

/// The result of checking one thing that a GPU run depends on, such as the driver. The strings are
/// for people to read, and may change between releases.
struct Check {
  enum class Result {
    ok,
    warning,  ///< Something is wrong, but the GPU still works.
    failed,
    skipped,  ///< Not run, because an earlier check failed.
  };

  std::string name{};
  Result result = Result::skipped;
  std::vector<std::string> findings{};  ///< After a warning or failure, the last one says why.
  std::string cure{};
};

/// Runs every check in turn. The GPU is probed in a child process, as Model::load() would probe it
/// with these options.
INFER_API std::vector<Check> diagnose(const Options& options = {});

/// A file of the cache in Options::cache_dir.
struct CacheEntry {
  std::filesystem::path file{};
  std::string key{};
  std::string value{};
  std::string fault{};  ///< Why the file is ignored. Empty if the file is valid.
};

INFER_API std::vector<CacheEntry> list_cache(const Options& options = {});

/// Removes the cache's own files, and no others. Returns the number removed.
INFER_API std::size_t clear_cache(const Options& options = {});

}  // namespace infer
