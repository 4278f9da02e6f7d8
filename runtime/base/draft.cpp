#include "base/draft.h"

#include <fstream>
#include <random>
#include <utility>

#include "base/error.h"
#include "base/file.h"

namespace infer {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view draft_prefix = ".infer-draft-";

}  // namespace

// The draft's name does not include the target's, which may already be as long as a name can be.
Draft::Draft(fs::path target) : target_(std::move(target)) {
  std::random_device random;  // Process ids repeat between containers that share a volume.
  path_ = target_.parent_path() / fmt::format("{}{:08x}{:08x}", draft_prefix, random(), random());
  file_ = File::create(path_, target_);
}

Draft::~Draft() {
  file_ = {};
  std::error_code renamed;
  fs::remove(path_, renamed);
}

void Draft::write(std::span<const std::byte> bytes) const { file_.write(bytes); }

/// Syncs only if the draft replaces a file: a power cut may lose a new file, but must not lose the
/// old contents too.
void Draft::finish_writing() {
  if (!file_.is_open()) return;
  if (std::error_code missing; fs::is_regular_file(target_, missing)) file_.sync();
  file_.close();
}

void Draft::replace_target() {
  finish_writing();
  std::error_code error;
  fs::rename(path_, target_, error);
  if (error) fail(ErrorCode::io_error, "cannot write: {}", error.message());
}

bool Draft::create_target() {
  finish_writing();
  return rename_if_free(path_, target_);
}

fs::path behind_links(const fs::path& path) {
  const fs::path real = canonical_path(path);
  return real.empty() ? path : real;
}

bool is_draft(const fs::path& file) { return file.filename().string().starts_with(draft_prefix); }

bool is_stream(const fs::path& path) {
  std::error_code missing;
  return fs::is_fifo(path, missing) || fs::is_character_file(path, missing);
}

void replace_file(const fs::path& path, std::initializer_list<std::span<const std::byte>> parts) {
  if (is_stream(path)) {
    std::ofstream stream(path, std::ios::binary);
    for (const auto part : parts) stream << as_text(part);
    if (!stream.flush()) fail_with_errno("write");
    return;
  }
  Draft draft(behind_links(path));
  for (const auto part : parts) draft.write(part);
  draft.replace_target();
}

}  // namespace infer
