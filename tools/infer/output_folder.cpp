#include "output_folder.h"

#include "base/error.h"
#include "base/text.h"

namespace infer::cli {
namespace {

namespace fs = std::filesystem;

bool names_jpeg(const fs::path& name) {
  const std::string extension = lower_case(name.extension().string());
  return extension == ".jpg" || extension == ".jpeg";
}

/// `stem` + `ending`. If that is too long for a file's name, the stem loses whole characters at its
/// end.
std::string joined(const fs::path& stem, const std::string& ending) {
  constexpr std::size_t longest_name = 255;
  const std::string name = stem.filename().string();
  std::size_t length = std::min(name.size(), longest_name - ending.size());
  while (length > 0 && (name[length] & 0xC0) == 0x80) --length;
  return (stem.parent_path() / (name.substr(0, length) + ending)).string();
}

/// Hands out names that differ even where a file system ignores case.
class Namer {
 public:
  std::string take(const fs::path& stem, const std::string& extension) {
    std::string name = joined(stem, extension);
    int& count = counts_[lower_case(name)];
    if (count++ == 0) return name;
    for (;; ++count) {
      name = joined(stem, fmt::format("-{}{}", count, extension));
      if (counts_.emplace(lower_case(name), 1).second) return name;
    }
  }

 private:
  /// For each name that is taken, the last number that was added to it.
  std::unordered_map<std::string, int> counts_;
};

}  // namespace

OutputFolder::OutputFolder(std::string_view flag, fs::path folder, Contents contents,
                           const Outputs& outputs, PictureWalk walk)
    : flag_(flag), folder_(std::move(folder)), outputs_(outputs) {
  if (const std::string root = walk.root_of(real_path(folder_)); !root.empty()) {
    fail(ErrorCode::bad_argument,
         "{}: {} lies within {}, whose pictures are being read: write to a folder outside it", flag,
         folder_.string(), root);
  }
  for (Namer namer; const auto entry = walk.next();) {
    if (!entry->fault.empty() || names_.contains(entry->path)) continue;
    fs::path stem = entry->path == "-" ? "stdin" : entry->inner_path;
    const std::string extension =
        contents == Contents::copies && names_jpeg(stem) ? stem.extension().string() : ".png";
    const std::string name = namer.take(stem.replace_extension(), extension);
    std::error_code missing;
    const bool is_taken = fs::exists(fs::symlink_status(folder_ / name, missing));
    if (is_taken) outputs.spare_inputs(flag, folder_ / name);
    names_[entry->path] = {name, is_taken};
  }
  make_folder(folder_);
}

bool OutputFolder::is_taken(const PictureWalk::Entry& entry) const {
  const auto name = names_.find(entry.path);
  return name != names_.end() && name->second.is_taken;
}

std::string OutputFolder::write(const PictureWalk::Entry& entry, const Image& image) const {
  const auto name = names_.find(entry.path);
  if (name == names_.end())
    fail(ErrorCode::io_error, "the picture was added after the command started");
  const fs::path path = folder_ / name->second.text;
  const std::string contents = names_jpeg(path) ? to_jpeg(image) : to_png(image);
  if (name->second.is_taken) {
    if (const auto refusal = outputs_.refusal(flag_, path, contents)) throw Clash(refusal->what());
  }
  make_folder(path.parent_path());
  outputs_.write(flag_, path, contents);
  return path.string();
}

}  // namespace infer::cli
