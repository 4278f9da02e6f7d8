#include "pictures/media/colour_profile.h"

#include <algorithm>
#include <array>

#include "pictures/media/fields.h"

namespace infer {
namespace {

constexpr auto table_tags =
    std::to_array<std::string_view>({"A2B0", "A2B1", "A2B2", "D2B0", "D2B1", "D2B2", matrix_tag});

struct ProfileTag {
  std::string_view name;
  int64_t entry = 0;   ///< Where the profile lists it.
  int64_t offset = 0;  ///< Of its contents.
};

std::vector<ProfileTag> tags_of(std::string_view profile) {
  constexpr int64_t header_size = 128;
  constexpr int64_t entry_size = 12;
  constexpr int64_t most_tags = 100;  // Little CMS refuses a profile with more.
  const Fields<std::endian::big> fields{"profile", as_bytes(profile)};
  std::vector<ProfileTag> tags;
  for (int64_t at = header_size + 4;
       at + entry_size <= std::ssize(profile) &&
       std::ssize(tags) < std::min(fields.number(header_size, 4), most_tags);
       at += entry_size) {
    tags.push_back({profile.substr(at, 4), at, fields.number(at + 4, 4)});
  }
  return tags;
}

}  // namespace

std::vector<std::string_view> profile_tables(std::string_view profile) {
  const std::vector<ProfileTag> tags = tags_of(profile);
  std::vector<std::string_view> names;
  std::vector<int64_t> offsets;
  for (const std::string_view name : table_tags) {
    const auto tag = std::ranges::find(tags, name, &ProfileTag::name);
    if (tag == tags.end() || std::ranges::count(offsets, tag->offset) > 0) continue;
    names.push_back(name);
    offsets.push_back(tag->offset);
  }
  return names;
}

std::string with_only_table(std::string profile, std::string_view tag) {
  for (const auto& [name, entry, offset] : tags_of(profile)) {
    if (name == matrix_tag || std::ranges::count(table_tags, name) == 0) continue;
    if (name == tag) {
      profile[entry + 3] = '0';  // The perceptual intent's.
    } else if (!tag.empty() || name.starts_with('D')) {
      profile[entry + 1] = name[3];  // No tag has such a name, and no two get the same.
      profile[entry + 2] = '?';
    }
  }
  return profile;
}

std::optional<std::pair<int, int>> profile_codes(std::string_view profile) {
  const std::vector<ProfileTag> tags = tags_of(profile);
  const auto tag = std::ranges::find(tags, "cicp", &ProfileTag::name);
  if (tag == tags.end() || tag->offset + 10 > std::ssize(profile)) return std::nullopt;
  return std::pair<int, int>(static_cast<std::uint8_t>(profile[tag->offset + 8]),
                             static_cast<std::uint8_t>(profile[tag->offset + 9]));
}

}  // namespace infer
