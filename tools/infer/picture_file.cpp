#include "picture_file.h"

#include <array>
#include <cstdio>
#include <optional>

#include "infer/hashes.h"

namespace infer::cli {
namespace {

std::string read_standard_input(const PictureLimits& limits) {
  std::string bytes;
  std::array<char, 1U << 16U> chunk{};
  while (const std::size_t count = std::fread(chunk.data(), 1, chunk.size(), stdin)) {
    bytes.append(chunk.data(), count);
    const bool will_be_refused = picture_format(bytes).empty() || bytes.size() > limits.file_bytes;
    if (will_be_refused) break;
  }
  return bytes;
}

std::string hash_of_unopened(const PictureWalk::Entry& entry, std::string_view piped,
                             const PictureLimits& limits) {
  if (entry.path == "-") return std::feof(stdin) != 0 ? sha256(piped) : "";
  try {
    return sha256_of_file(entry.path, limits);
  } catch (const Error&) {
    return "";
  }
}

}  // namespace

Error named_after(const PictureWalk::Entry& entry, const Error& error) {
  // A file's PictureReader already starts its errors with the name. Other errors need it added.
  const std::string name = (entry.path == "-" ? "standard input" : entry.path) + ": ";
  const std::string message = error.what();
  return {error.code(), message.starts_with(name) ? message : name + message};
}

void with_picture(const PictureWalk::Entry& entry, const PictureLimits& limits,
                  const std::function<void(PictureReader&)>& use, std::string* sha256) {
  const bool is_piped = entry.path == "-";
  std::string piped;
  std::optional<PictureReader> picture;
  try {
    if (!entry.fault.empty()) throw Error(ErrorCode::io_error, entry.fault);
    if (is_piped) piped = read_standard_input(limits);
    picture = is_piped ? PictureReader(piped, limits) : PictureReader::open(entry.path, limits);
    use(*picture);
  } catch (const Error& error) {
    if (sha256 != nullptr && !picture) *sha256 = hash_of_unopened(entry, piped, limits);
    throw named_after(entry, error);
  }
}

}  // namespace infer::cli
