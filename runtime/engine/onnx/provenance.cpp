#include "engine/onnx/provenance.h"

#include <algorithm>

#include "base/digest.h"
#include "base/os/file.h"

namespace infer {

void Provenance::note(const ModelSource& source) {
  if (!source.bytes) return note_file(source.path);
  known_->digest = sha256_of(*source.bytes);
}

void Provenance::note_file(const std::filesystem::path& path) {
  std::error_code ignored;
  const std::filesystem::path whole = std::filesystem::absolute(path, ignored);
  if (std::ranges::count(files_, whole, &File::path) == 0)
    files_.push_back({whole, file_stamp(whole)});
  known_->digest.clear();
}

std::vector<std::filesystem::path> Provenance::files() const {
  std::vector<std::filesystem::path> paths(files_.size());
  std::ranges::transform(files_, paths.begin(), &File::path);
  return paths;
}

bool Provenance::has_changed() const {
  return std::ranges::any_of(files_,
                             [](const File& file) { return file_stamp(file.path) != file.stamp; });
}

bool Provenance::can_be_read_again() const {
  const auto is_regular = [](const File& file) {
    std::error_code ignored;
    return std::filesystem::is_regular_file(file.path, ignored);
  };
  return std::ranges::all_of(files_, is_regular) && !has_changed();
}

std::string Provenance::digest() const {
  const std::scoped_lock lock(known_->mutex);
  if (known_->digest.empty() && can_be_read_again()) {
    Digest hash = Digest::sha256();
    for (const File& file : files_) hash.add_file(file.path);
    if (!has_changed()) known_->digest = hash.text();
  }
  return known_->digest;
}

}  // namespace infer
