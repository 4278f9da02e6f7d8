#include "moderation/hash_list.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <numeric>

#include "base/error.h"
#include "base/file.h"
#include "base/storage.h"
#include "base/text.h"

namespace infer {
namespace {

// Two hashes that differ in up to 31 bits differ in at most one within one of 16 pieces.
constexpr int most_distance = 31;
constexpr int pieces = 16;
constexpr int piece_bits = 16;
constexpr int least_quality = 50;
constexpr std::size_t most_bytes = std::size_t{1} << 30U;

std::uint32_t piece_of(const Hash256& hash, int piece) {
  return (hash[piece / 4] >> (piece % 4 * piece_bits)) & 0xFFFFU;
}

/// The x86-64 that we build for has no instruction for this.
int bits_in(std::uint64_t word) {
  word -= (word >> 1U) & 0x5555555555555555U;
  word = (word & 0x3333333333333333U) + ((word >> 2U) & 0x3333333333333333U);
  return static_cast<int>((((word + (word >> 4U)) & 0x0F0F0F0F0F0F0F0FU) * 0x0101010101010101U) >>
                          56U);
}

/// Or any number past `most_distance`.
int distance_between(const Hash256& one, const Hash256& other) {
  const int half = bits_in(one[0] ^ other[0]) + bits_in(one[1] ^ other[1]);
  return half > most_distance ? half
                              : half + bits_in(one[2] ^ other[2]) + bits_in(one[3] ^ other[3]);
}

bool is_separator(char c) {
  return std::string_view(" \t,;:=\"'{}[]\\").find(c) != std::string_view::npos;
}

std::string_view take_word(std::string_view& line) {
  line.remove_prefix(std::ranges::find_if_not(line, is_separator) - line.begin());
  const std::string_view word =
      line.substr(0, std::ranges::find_if(line, is_separator) - line.begin());
  line.remove_prefix(word.size());
  return word;
}

}  // namespace

std::shared_ptr<const HashList> HashList::load(const std::filesystem::path& path,
                                               Matching matching) {
  if (path.empty()) return nullptr;
  struct Loaded {
    std::mutex mutex;
    std::map<std::string, std::weak_ptr<const HashList>> lists;
  };
  static Loaded& loaded = *new Loaded;  // It may be used after static destructors have run.
  const std::scoped_lock lock(loaded.mutex);
  std::erase_if(loaded.lists, [](const auto& entry) { return entry.second.expired(); });
  auto& shared = loaded.lists[fmt::format("{} {} {}", static_cast<int>(matching), file_stamp(path),
                                          path.native())];
  std::shared_ptr<const HashList> list = shared.lock();
  if (list) return list;
  shared = list = about(path.native(), [&] {
    return std::make_shared<HashList>(InputFile(path).read_all(most_bytes), matching);
  });
  return list;
}

HashList::HashList(std::string_view text, Matching matching) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  if (text.substr(0, 256).find('\0') != std::string_view::npos)
    fail(ErrorCode::bad_config, "the file is not UTF-8 text");
  const char end_of_line = text.find('\n') != std::string_view::npos ? '\n' : '\r';
  for (int number = 1; !text.empty(); ++number)
    add_line(trimmed(take_until(text, end_of_line)), number);
  std::ranges::sort(entries_);
  entries_.erase(std::ranges::unique(entries_).begin(), entries_.end());
  for (int piece = 0; matching == Matching::perceptual && piece < pieces; ++piece) {
    auto& [starts, entries] = indices_.emplace_back();
    starts.resize((1U << piece_bits) + 1);
    entries.resize(entries_.size());
    for (const Hash256& hash : entries_) ++starts[piece_of(hash, piece)];
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    for (std::uint32_t i = 0; i < entries_.size(); ++i)
      entries[--starts[piece_of(entries_[i], piece)]] = i;
  }
}

/// A quality follows that word, or else two hashes, as `infer hash` prints them.
void HashList::add_line(std::string_view line, int number) {
  const std::string_view whole = line;
  int hashes = 0;
  bool is_quality = false;
  bool has_dropped = false;
  for (std::string_view word; !(word = take_word(line)).empty() && word[0] != '#';) {
    if (is_quality && hashes > 0 && !has_dropped &&
        to_count(word).value_or(least_quality) < least_quality) {
      entries_.pop_back();
      has_dropped = true;
    }
    const std::optional<Hash256> hash = hash_from_text(word);
    if (hash) entries_.push_back(*hash);
    hashes += hash ? 1 : 0;
    is_quality = word == "quality" || (hash && hashes == 2);
  }
  const bool is_heading =
      number == 1 && whole.size() < 60 &&
      std::ranges::count_if(whole, [](char c) { return c >= '0' && c <= '9'; }) <= 3 &&
      !whole.starts_with('<');
  line = whole;
  if (const std::string_view first = take_word(line);
      hashes == 0 && !first.empty() && first[0] != '#' && !is_heading) {
    fail(ErrorCode::bad_config, "line {} holds no hash of 64 hexadecimal digits", number);
  }
}

bool HashList::has(std::string_view sha256) const {
  const std::optional<Hash256> hash = hash_from_text(sha256);
  return hash && std::ranges::binary_search(entries_, *hash);
}

/// Each step first asks for all the memory that the next will read.
std::optional<Moderation::Match> HashList::nearest(const PdqHashes& hashes) const {
  if (hashes.quality < least_quality || entries_.empty()) return std::nullopt;
  int least = most_distance + 1;
  std::uint32_t best = 0;
  std::vector<std::span<const std::uint32_t>> buckets;
  std::vector<std::uint32_t> candidates;
  for (const Hash256& hash : hashes.orientations) {
    buckets.clear();
    for (int piece = 0; piece < std::ssize(indices_); ++piece) {
      const auto& [starts, entries] = indices_[piece];
      for (int bit = 0; bit <= piece_bits; ++bit) {
        const std::uint32_t value = (piece_of(hash, piece) ^ (1U << bit)) & 0xFFFFU;
        __builtin_prefetch(
            buckets.emplace_back(entries.data() + starts[value], entries.data() + starts[value + 1])
                .data());
      }
    }
    candidates.clear();
    for (const auto bucket : buckets)
      candidates.insert(candidates.end(), bucket.begin(), bucket.end());
    for (std::size_t i = 0; i < candidates.size(); ++i) {
      constexpr std::size_t ahead = 32;
      if (i + ahead < candidates.size()) __builtin_prefetch(&entries_[candidates[i + ahead]]);
      const int distance = distance_between(hash, entries_[candidates[i]]);
      if (distance < least) std::tie(least, best) = std::pair(distance, candidates[i]);
    }
  }
  if (least > most_distance) return std::nullopt;
  return Moderation::Match{to_text(entries_[best]), least};
}

}  // namespace infer
