#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <vector>

#include "infer/export.h"
#include "infer/model.h"

namespace infer {

/// One link of the chain that a GPU run depends on. Its texts are for people and may change.
struct Check {
  enum class Result {
    ok,
    warning,  ///< The GPU works without it.
    failed,
    skipped,  ///< An earlier link failed.
  };

  std::string name{};
  Result result = Result::skipped;
  std::vector<std::string> findings{};  ///< After a warning or failure, the last one says why.
  std::string cure{};
};

/// Tries every link in turn, in a child process, as Model::load would with these options.
INFER_API std::vector<Check> diagnose(const Options& options = {});

/// A file of the cache in Options::cache_dir.
struct CacheEntry {
  std::filesystem::path file{};
  std::string key{};
  std::string value{};
  std::string fault{};  ///< Why the file is ignored. Empty if it is sound.
};

INFER_API std::vector<CacheEntry> list_cache(const Options& options = {});

/// Removes the cache's own files, and no others. Returns how many there were.
INFER_API std::size_t clear_cache(const Options& options = {});

}  // namespace infer
