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

/// Any threads may call the const functions at once. `flag` is the one that asked for the file.
class Outputs {
 public:
  /// `models` are those that the command has loaded.
  Outputs(const Arguments& arguments, std::span<const Model> models);

  using Test = std::function<bool(const std::string& path)>;

  /// Throws now, before the work, if write() is sure to fail. `may_be_same` says whether an
  /// existing file could be this command's earlier result, which the work may then give again. An
  /// empty path is ignored.
  void reserve(std::string_view flag, const std::string& path, const Test& may_be_same = {});

  /// Throws if the command reads that file.
  void spare_inputs(std::string_view flag, const std::filesystem::path& path) const;

  /// Why write() would leave the file as it is, if it would.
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
  std::set<std::filesystem::path> streams_;  // Such as /dev/stdout, where a flag names that.
  // The folders of pictures are walked only once some output proves to exist.
  mutable std::mutex mutex_;
  mutable std::optional<std::set<FileId>> inputs_;
};

/// Without links, whether or not it exists.
std::filesystem::path real_path(const std::filesystem::path& path);

/// With its parents. Throws io_error.
void make_folder(const std::filesystem::path& folder);

}  // namespace infer::cli
