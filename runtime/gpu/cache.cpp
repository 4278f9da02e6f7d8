#include "gpu/cache.h"

#include <algorithm>
#include <cstdint>
#include <tuple>
#include <utility>

#include "base/error.h"
#include "base/file.h"
#include "base/storage.h"

namespace infer::gpu {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view signature = "infer-cache ";
constexpr int format_version = 1;
constexpr std::string_view extension = ".infer-cache";
constexpr std::size_t max_entry_bytes = std::size_t{1} << 20U;

std::string header(std::string_view body) {
  return fmt::format("{}{} {}\n", signature, format_version, digest(body));
}

fs::path default_folder() {
  const fs::path home = cache_home();
  return home.empty() ? home : home / "infer";
}

}  // namespace

// FNV-1a.
std::string digest(std::string_view text) {
  std::uint64_t hash = 0xCBF29CE484222325;
  for (const char c : text) hash = (hash ^ static_cast<unsigned char>(c)) * 0x100000001B3;
  return fmt::format("{:016x}", hash);
}

Cache::Cache(const Options& options)
    : folder_(options.cache_dir.empty() ? default_folder() : options.cache_dir),
      log_(options.log) {}

std::optional<std::string> Cache::find(const std::string& key) const {
  if (folder_.empty()) return std::nullopt;
  CacheEntry entry = read(file_for(key));
  if (!entry.fault.empty() || entry.key != key) return std::nullopt;
  return std::move(entry.value);
}

void Cache::store(const std::string& key, const std::string& value) {
  try {
    write(key, value);
  } catch (const Error& error) {
    if (std::exchange(has_warned_, true) || !log_) return;
    log_(LogLevel::notice, fmt::format("the next start will be slower: {}", error.what()));
  }
}

void Cache::check_writable() const {
  const std::string key = "trial";
  write(key, "");
  std::error_code ignored;
  fs::remove(file_for(key), ignored);
}

std::vector<CacheEntry> Cache::list() const {
  std::vector<CacheEntry> entries;
  for (const fs::path& file : files()) entries.push_back(read(file));
  std::ranges::sort(entries, {},
                    [](const CacheEntry& entry) { return std::tie(entry.key, entry.file); });
  return entries;
}

std::size_t Cache::clear() const {
  std::size_t count = 0;
  for (const fs::path& file : files()) {
    std::error_code error;
    count += fs::remove(file, error) ? 1 : 0;
    if (error) fail(ErrorCode::io_error, "{}: cannot remove: {}", file.string(), error.message());
  }
  return count;
}

fs::path Cache::file_for(const std::string& key) const {
  return folder_ / digest(key).append(extension);
}

/// Entries, and the drafts that killed writers have left.
std::vector<fs::path> Cache::files() const {
  std::vector<fs::path> found;
  std::error_code error;
  for (fs::directory_iterator at(folder_, error); !error && at != end(at); at.increment(error)) {
    if (at->path().filename().string().find(extension) == digest("").size()) found.push_back(*at);
  }
  if (error && error != std::errc::no_such_file_or_directory) {
    fail(ErrorCode::io_error, "{}: cannot list: {}", folder_.string(), error.message());
  }
  std::ranges::sort(found);
  return found;
}

CacheEntry Cache::read(const fs::path& file) const {
  const auto ignored = [&](const char* why) { return CacheEntry{.file = file, .fault = why}; };
  if (file.extension() != extension) return ignored("an unfinished write");
  std::error_code error;
  if (!fs::is_regular_file(file, error)) return ignored("not a file");  // A pipe would block.
  std::string text;
  try {
    text = InputFile(file).read_all(max_entry_bytes);
  } catch (const Error& unreadable) {
    return ignored(unreadable.what());
  }
  if (!text.starts_with(signature)) return ignored("not a cache entry");
  if (!text.starts_with(fmt::format("{}{} ", signature, format_version))) {
    return ignored("of another format version");
  }
  const std::string body = text.substr(text.find('\n') + 1);
  if (!text.starts_with(header(body))) return ignored("damaged");
  const std::string key = body.substr(0, body.find('\n'));
  if (file != file_for(key) || key == body) return ignored("under another entry's name");
  return {file, key, body.substr(key.size() + 1)};
}

void Cache::write(const std::string& key, const std::string& value) const {
  if (folder_.empty()) fail(ErrorCode::io_error, "there is no cache folder, since HOME is not set");
  about(fmt::format("the cache in {}", folder_.string()), [&] {
    std::error_code error;
    fs::create_directories(folder_, error);
    if (error) fail(ErrorCode::io_error, "cannot create the folder: {}", error.message());
    const std::string body = fmt::format("{}\n{}", key, value);
    replace_file(file_for(key), header(body) + body);
  });
}

}  // namespace infer::gpu
