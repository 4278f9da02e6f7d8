#include "engine/gpu/cache.h"

#include <algorithm>
#include <cstdint>
#include <tuple>
#include <utility>

#include "base/draft.h"
#include "base/error.h"
#include "base/file.h"
#include "base/os/environment.h"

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

/// A file takes whole blocks.
std::size_t on_disk(std::size_t bytes) {
  constexpr std::size_t block = 4096;
  return (std::max<std::size_t>(bytes, 1) + block - 1) / block * block;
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
      limit_(options.cache_limit),
      log_(options.log),
      has_warned_(std::make_shared<std::atomic<bool>>()) {}

std::optional<std::string> Cache::find(const std::string& key) const {
  if (folder_.empty()) return std::nullopt;
  CacheEntry entry = read(file_for(key));
  if (!entry.fault.empty() || entry.key != key) return std::nullopt;
  std::error_code read_only;
  fs::last_write_time(entry.file, fs::file_time_type::clock::now(), read_only);
  return std::move(entry.value);
}

void Cache::store(const std::string& key, const std::string& value) {
  try {
    write(key, value);
    if (const std::size_t bytes = on_disk(header("").size() + key.size() + 1 + value.size());
        bytes <= room_) {
      room_ -= bytes;
    } else {
      prune();
    }
  } catch (const Error& error) {
    if (has_warned_->exchange(true) || !log_) return;
    log_(LogLevel::notice, fmt::format("the next start will be slower: {}", error.what()));
  }
}

void Cache::erase(const std::string& key) const {
  std::error_code ignored;
  if (!folder_.empty()) fs::remove(file_for(key), ignored);
}

void Cache::check_writable() const {
  const std::string key = "trial";
  write(key, "");
  erase(key);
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

/// The entries, and any temporary files that killed writers have left.
std::vector<fs::path> Cache::files() const {
  std::vector<fs::path> found;
  std::error_code error;
  for (fs::directory_iterator at(folder_, error); !error && at != end(at); at.increment(error)) {
    if (is_draft(*at) || at->path().filename().string().find(extension) == digest("").size())
      found.push_back(*at);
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
    Draft draft(file_for(key));  // It replaces even a link or a pipe of that name.
    draft.write(as_bytes(header(body) + body));
    draft.replace_target();
  });
}

// A cache past its limit is pruned to three quarters, so that it need not be measured at every
// write. Other processes may be removing the same files.
void Cache::prune() {
  std::vector<std::tuple<fs::file_time_type, std::size_t, fs::path>> by_use;
  std::size_t total = 0;
  std::error_code error;
  for (const fs::path& file : files()) {
    const std::size_t bytes = fs::file_size(file, error);
    if (error) continue;
    by_use.emplace_back(fs::last_write_time(file, error), on_disk(bytes), file);
    total += on_disk(bytes);
  }
  std::ranges::sort(by_use);
  const std::size_t kept = total > limit_ ? limit_ / 4 * 3 : total;
  for (const auto& [time, bytes, file] : by_use) {
    if (total <= kept) break;
    fs::remove(file, error);
    total -= bytes;
  }
  room_ = std::min(limit_ - total, limit_ / 4);
}

}  // namespace infer::gpu
