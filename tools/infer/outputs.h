// The one rule for the files that a command writes: what exists is replaced only with --overwrite,
// and what the command reads is never replaced.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <set>

#include "arguments.h"
#include "base/os/file.h"

namespace infer::cli {

/// Writes a command's output files under that rule. `flag` is the flag that asked for a file, for
/// messages. Any number of threads may call the const functions at once.
class Outputs {
 public:
  /// `models` are those that the command has loaded.
  Outputs(const Arguments& arguments, std::span<const Model> models);

  using Test = std::function<bool(const std::string& path)>;

  /// Throws now, before the work, if write() is sure to fail. `may_be_same` says whether an
  /// existing file could be an earlier result of this command, which the work may reproduce
  /// exactly. An empty path is ignored.
  void reserve(std::string_view flag, const std::string& path, const Test& may_be_same = {});

  /// Throws if the command reads that file.
  void spare_inputs(std::string_view flag, const std::filesystem::path& path) const;

  /// The error with which write() would refuse to replace the file, if it would refuse.
  [[nodiscard]] std::optional<Error> refusal(std::string_view flag,
                                             const std::filesystem::path& path,
                                             std::string_view contents) const;

  void write(std::string_view flag, const std::filesystem::path& path,
             std::string_view contents) const;

 private:
  [[nodiscard]] std::optional<Error> obstacle(std::string_view flag,
                                              const std::filesystem::path& path,
                                              const Test& is_same) const;
  [[nodiscard]] bool is_input(const std::filesystem::path& path) const;
  [[nodiscard]] std::set<FileId> find_inputs() const;

  const Arguments& arguments_;
  std::vector<std::filesystem::path> model_files_;
  std::map<std::filesystem::path, std::string_view> reserved_;
  std::set<std::filesystem::path> streams_;  // Reserved paths such as /dev/stdout.
  // `inputs_` is found lazily, since walking the input folders is needed only if an output exists.
  mutable std::mutex mutex_;
  mutable std::optional<std::set<FileId>> inputs_;
};

/// The absolute path with its links resolved, whether or not the file exists.
std::filesystem::path real_path(const std::filesystem::path& path);

/// Creates the folder and its parents. Throws io_error.
void make_folder(const std::filesystem::path& folder);

}  // namespace infer::cli
