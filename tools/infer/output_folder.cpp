#include "output_folder.h"

#include <sys/stat.h>

#include "base/error.h"
#include "base/file.h"
#include "base/storage.h"
#include "base/text.h"

namespace infer::cli {
namespace {

namespace fs = std::filesystem;

std::optional<std::pair<dev_t, ino_t>> identity(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) return std::nullopt;
  return std::pair(status.st_dev, status.st_ino);
}

/// Without links, and with a final slash.
std::string real_name(const fs::path& folder) {
  return fs::weakly_canonical(fs::absolute(folder)) / "";
}

bool names_jpeg(const fs::path& name) {
  const std::string extension = lower_case(name.extension().native());
  return extension == ".jpg" || extension == ".jpeg";
}

}  // namespace

void make_folder(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error)
    fail(ErrorCode::io_error, "{}: cannot create the folder: {}", folder.native(), error.message());
}

OutputFolder::OutputFolder(fs::path folder, Contents contents,
                           const std::vector<std::string>& inputs, PictureWalk::Scope scope)
    : folder_(std::move(folder)), contents_(contents) {
  for (std::error_code missing; const std::string& input : inputs) {
    if (fs::is_directory(input, missing) && real_name(folder_).starts_with(real_name(input))) {
      fail(ErrorCode::bad_argument,
           "{} lies within {}, whose pictures are being read: write to a folder outside it",
           folder_.native(), input);
    }
  }
  std::set<std::string> taken;  // In lower case, as some file systems compare them.
  for (PictureWalk walk(inputs, scope); const auto entry = walk.next();) {
    if (!entry->fault.empty() || names_.contains(entry->path)) continue;
    if (const auto original = identity(entry->path)) originals_.insert(*original);
    fs::path stem = entry->path == "-" ? "stdin" : entry->inner_path;
    const std::string extension =
        contents != Contents::results && names_jpeg(stem) ? stem.extension().native() : ".png";
    std::string name = stem.replace_extension().native() + extension;
    for (int count = 2; !taken.insert(lower_case(name)).second; ++count)
      name = fmt::format("{}-{}{}", stem.native(), count, extension);
    names_[entry->path] = name;
  }
  make_folder(folder_);
}

std::string OutputFolder::write(const PictureWalk::Entry& entry, const Image& image) const {
  const auto name = names_.find(entry.path);
  if (name == names_.end()) fail(ErrorCode::io_error, "it was added after the start");
  const fs::path path = folder_ / name->second;
  const std::string contents = names_jpeg(path) ? to_jpeg(image) : to_png(image);
  make_folder(path.parent_path());
  about(path.native(), [&] {
    const auto existing = identity(path);
    if (existing && originals_.contains(*existing))
      fail(ErrorCode::io_error, "not written, since that is one of the originals");
    if (existing && contents_ == Contents::censored &&
        (!fs::is_regular_file(path) || InputFile(path).read(contents.size() + 1) != contents)) {
      fail(ErrorCode::io_error, "not written, since another file has that name");
    }
    replace_file(path, contents);
  });
  return path;
}

bool OutputFolder::is_same(const fs::path& one, const fs::path& other) {
  return real_name(one) == real_name(other);
}

}  // namespace infer::cli
