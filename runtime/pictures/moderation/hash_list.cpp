#include "pictures/moderation/hash_list.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <numeric>

#include "base/digest.h"
#include "base/error.h"
#include "base/file.h"
#include "base/os/file.h"
#include "pictures/moderation/hash_file.h"

namespace infer {
namespace {

// If two hashes differ in at most 31 bits, then at least one of their 16 pieces differs in at most
// one bit. So a search needs only the buckets within one bit of each piece.
constexpr int most_distance = 31;
constexpr int pieces = 16;
constexpr int piece_bits = 16;
constexpr std::size_t most_bytes = std::size_t{1} << 30U;

std::uint32_t piece_of(const Hash256& hash, int piece) {
  return (hash[piece / 4] >> (piece % 4 * piece_bits)) & 0xFFFFU;
}

}  // namespace

std::shared_ptr<const HashList> HashList::load(const std::filesystem::path& path,
                                               Matching matching) {
  if (path.empty()) return nullptr;
  struct Loaded {
    std::mutex mutex;
    std::map<std::string, std::weak_ptr<const HashList>> lists;
  };
  static Loaded& loaded = *new Loaded;  // Never freed: static destructors may still need it.
  const std::scoped_lock lock(loaded.mutex);
  std::erase_if(loaded.lists, [](const auto& entry) { return entry.second.expired(); });
  auto& shared = loaded.lists[fmt::format("{} {} {}", static_cast<int>(matching), file_stamp(path),
                                          path.string())];
  std::shared_ptr<const HashList> list = shared.lock();
  if (list) return list;
  shared = list = about(path, [&] {
    return std::make_shared<HashList>(InputFile(path).read_all(most_bytes), matching);
  });
  return list;
}

HashList::HashList(std::string_view text, Matching matching) : entries_(read_hashes(text)) {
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

std::string HashList::digest() const { return sha256_of(std::as_bytes(std::span(entries_))); }

std::vector<std::string> HashList::common_with(const HashList& other) const {
  std::vector<Hash256> common;
  std::ranges::set_intersection(entries_, other.entries_, std::back_inserter(common));
  std::vector<std::string> texts(common.size());
  std::ranges::transform(common, texts.begin(), to_text);
  return texts;
}

bool HashList::has(std::string_view sha256) const {
  const std::optional<Hash256> hash = hash_from_text(sha256);
  return hash && std::ranges::binary_search(entries_, *hash);
}

/// Each phase prefetches the memory that the next phase reads.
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
      const int distance = distance_between(hash, entries_[candidates[i]], most_distance);
      if (distance < least) std::tie(least, best) = std::pair(distance, candidates[i]);
    }
  }
  if (least > most_distance) return std::nullopt;
  return Moderation::Match{to_text(entries_[best]), least};
}

}  // namespace infer
