#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace infer::cli {

/// Yields the pictures that the command line names, one at a time. Folders are entered recursively
/// and in order of name, and only the listings on the way to the current file are in memory.
///
/// A file inside a folder is yielded if its content or its extension is a picture's, or if it
/// cannot be examined. Links to folders are followed only on the command line, so the walk cannot
/// loop.
class PictureWalk {
 public:
  enum class Scope {
    pictures,
    /// Also yields videos, formats that viewers show and infer cannot decode, and links to folders
    /// outside the walk.
    audit,
  };
  struct Entry {
    std::string path;
    std::string fault{};       ///< Why a folder gave no pictures.
    std::string inner_path{};  ///< Relative to the folder argument; for a file argument, its name.
    std::size_t argument = 0;  ///< The index of the argument that led to this entry.
  };

  explicit PictureWalk(const std::vector<std::string>& arguments, Scope scope = Scope::pictures);

  std::optional<Entry> next();

  /// The folder argument that contains `real_path`, or "". `real_path` must have no links.
  [[nodiscard]] std::string root_of(const std::filesystem::path& real_path) const;

  /// Prints a notice of how many files in folders were skipped so far, if any were.
  void print_skipped() const;

 private:
  struct Listing {
    std::string folder;              // Empty for the command line.
    std::vector<std::string> names;  // Yet to be visited, in reverse order.
    std::size_t given_before = 0;
  };

  std::optional<Entry> enter(const std::string& folder);
  std::optional<Entry> visit(const std::string& path, bool named);

  Scope scope_;
  std::vector<std::string> roots_;  // The named folders, without links and with a final slash.
  std::vector<Listing> stack_;
  std::size_t arguments_;
  std::size_t given_ = 0;
  std::size_t skipped_ = 0;
};

/// Appends the names in the file `list` to `inputs`. `list` may be "-" for standard input, or empty
/// for no list. Throws if there is neither a list nor an input.
void add_listed_inputs(const std::string& list, std::vector<std::string>& inputs);

}  // namespace infer::cli
