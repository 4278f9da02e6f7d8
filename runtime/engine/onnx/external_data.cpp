#include "engine/onnx/external_data.h"

#include <algorithm>
#include <charconv>

#include "engine/ops/operator.h"

namespace infer {
namespace {

namespace fs = std::filesystem;

std::string field(const proto::Tensor& stored, std::string_view key) {
  for (const auto& entry : stored.external_data) {
    if (entry.key == key) return entry.value;
  }
  return {};
}

std::uint64_t number_field(const proto::Tensor& stored, std::string_view key,
                           std::uint64_t fallback) {
  const std::string text = field(stored, key);
  if (text.empty()) return fallback;
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  require(error == std::errc{} && *end == '\0', "the external {} '{}' is not a number", key, text);
  return number;
}

/// The folders into which a symbolic link beside `referrer` may point: the referrer's folder, and
/// the folder that holds the referrer once links are resolved. In a Hugging Face cache,
/// REPOSITORY/snapshots/REVISION/FILE links into REPOSITORY/blobs, and perhaps on into a "blobs"
/// beside the repository, so those two are allowed as well.
std::vector<fs::path> homes_of(const fs::path& referrer) {
  const fs::path folder = canonical_path(referrer.parent_path() / ".");
  std::vector<fs::path> homes{folder, canonical_path(referrer).parent_path()};
  for (fs::path above = folder; above.has_relative_path(); above = above.parent_path()) {
    if (above.filename() != "snapshots") continue;
    // These paths are not resolved, so a "blobs" that is itself a link allows nothing more.
    homes.push_back(above.parent_path() / "blobs");
    homes.push_back(above.parent_path().parent_path() / "blobs");
  }
  return homes;
}

bool is_within(const fs::path& path, const fs::path& folder) {
  return !folder.empty() && std::ranges::mismatch(folder, path).in1 == folder.end();
}

}  // namespace

Slab::Piece ExternalData::read(const proto::Tensor& stored, std::uint64_t size) {
  const fs::path location = fs::path(field(stored, "location")).lexically_normal();
  require(!referrer_.empty(), "its data is in '{}', so the model must be loaded from its file",
          location.string());
  require(!location.empty() && !location.has_root_path() && *location.begin() != "..",
          "external data '{}' is outside the model's folder", location.string());
  const std::uint64_t offset = number_field(stored, "offset", 0);
  const std::uint64_t length = number_field(stored, "length", size);
  require(length == size, "the shape takes {} bytes, not {}", size, length);

  const fs::path path = referrer_.parent_path() / location;
  return about("external data " + path.string(), [&] {
    if (size == 0) return slab_.allocate(0);
    const InputFile& file = open(path);
    require(offset <= file.size() && size <= file.size() - offset,
            "the file is truncated: it ends at byte {}, before this tensor does", file.size());
    Slab::Piece piece = slab_.allocate(size);
    file.seek(offset);
    require(file.read(piece.bytes) == size, "the file shrank while it was read");
    return piece;
  });
}

const InputFile& ExternalData::open(const fs::path& path) {
  if (path == open_path_) return *open_file_;
  const fs::path target = canonical_path(path);
  if (!target.empty()) {  // For a missing file, opening it gives the error.
    require(std::ranges::any_of(homes_of(referrer_),
                                [&](const fs::path& home) { return is_within(target, home); }),
            "it is a link to outside the model's folder");
    std::error_code unknown;
    require(fs::is_regular_file(target, unknown), "it is not a regular file");
  }
  if (provenance_ != nullptr) provenance_->note_file(path);
  auto file = std::make_unique<InputFile>(target.empty() ? path : target);
  const std::string_view mistake = failed_download(file->read(256));
  require(mistake.empty(), "the file is {}", mistake);
  open_file_ = std::move(file);
  open_path_ = path;
  return *open_file_;
}

}  // namespace infer
