#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

namespace infer::cli {

/// The pictures that the command line names, one at a time. Folders are entered recursively and in
/// order of name, and only the listings on the way to the present file are in memory.
///
/// A file inside a folder is given if its content or its extension is a picture's, or if it cannot
/// be examined. Links to folders are followed only on the command line, so the walk cannot loop.
class PictureWalk {
 public:
  enum class Scope {
    pictures,
    /// Also videos, what viewers show and infer cannot decode, and links that lead out of the walk.
    audit,
  };
  struct Entry {
    std::string path;
    std::string fault{};       ///< Why a folder gave no pictures.
    std::string inner_path{};  ///< From the folder that was named, or else the file's name.
    std::size_t argument = 0;  ///< The index of the one that led to it.
  };

  explicit PictureWalk(const std::vector<std::string>& arguments, Scope scope = Scope::pictures);

  std::optional<Entry> next();

  /// The named folder that holds a path without links, or else "".
  [[nodiscard]] std::string root_of(const std::string& real_path) const;

  /// Counts the files in folders that were passed over so far in a notice, if there are any.
  void print_skipped() const;

 private:
  struct Listing {
    std::string folder;              // Empty for the command line.
    std::vector<std::string> names;  // The next one last.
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

/// Adds the names in `list`, a file or - for standard input, if that is given. Throws if there is
/// neither a list nor an input.
void add_listed_inputs(const std::string& list, std::vector<std::string>& inputs);

}  // namespace infer::cli
