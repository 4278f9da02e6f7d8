#include <algorithm>
#include <array>
#include <bit>

#include "base/error.h"
#include "pictures/media/containers/inventory.h"
#include "pictures/media/containers/read_ahead.h"
#include "pictures/media/fields.h"

namespace infer {
namespace {

/// As RFC 9559 names them.
enum class ElementId : std::uint32_t {
  ebml = 0x1A45DFA3,
  segment = 0x18538067,
  seek_head = 0x114D9B74,
  info = 0x1549A966,
  cues = 0x1C53BB6B,
  chapters = 0x1043A770,
  tags = 0x1254C367,
  tracks = 0x1654AE6B,
  track_entry = 0xAE,
  track_number = 0xD7,
  track_type = 0x83,
  video = 0xE0,
  pixel_width = 0xB0,
  pixel_height = 0xBA,
  pixel_crop_bottom = 0x54AA,
  pixel_crop_top = 0x54BB,
  pixel_crop_left = 0x54CC,
  pixel_crop_right = 0x54DD,
  cluster = 0x1F43B675,
  block_group = 0xA0,
  block = 0xA1,
  simple_block = 0xA3,
  attachments = 0x1941A469,
  attached_file = 0x61A7,
  file_media_type = 0x4660,
  file_data = 0x465C,
  padding = 0xEC,
  crc32 = 0xBF,
};

/// EBML's number of variable length, whose leading zeros count its further bytes.
struct VariableNumber {
  /// Its length is 0 if `bytes` start with none.
  explicit VariableNumber(Encoded bytes) {
    if (bytes.empty()) return;
    const int count = std::countl_zero(std::to_integer<std::uint8_t>(bytes[0])) + 1;
    if (count > 8 || count > std::ssize(bytes)) return;
    length = count;
    for (const std::byte digit : bytes.first(count))
      raw = raw << 8U | std::to_integer<unsigned>(digit);
  }

  [[nodiscard]] std::uint64_t marker() const { return std::uint64_t{1} << (7 * length); }
  [[nodiscard]] int64_t value() const { return static_cast<int64_t>(raw - marker()); }
  [[nodiscard]] bool is_unknown() const { return raw == 2 * marker() - 1; }

  int64_t length = 0;
  std::uint64_t raw = 0;
};

/// Subtitles bring their fonts, and rippers their notes.
bool shows_nothing(std::string_view head, std::string_view media_type) {
  using namespace std::string_view_literals;
  constexpr std::array fonts{"\0\1\0\0"sv, "OTTO"sv, "true"sv, "ttcf"sv, "wOFF"sv, "wOF2"sv};
  if (!picture_format(head).empty()) return false;
  const bool is_text = media_type == "text/plain" || media_type == "application/json";
  return head.empty() || is_text || std::ranges::count(fonts, head.substr(0, 4)) > 0;
}

class MatroskaReader {
 public:
  MatroskaReader(ByteSource& bytes, Inventory& found) : file_(bytes), found_(found) {}

  /// False if no stated size vouches for the file's length.
  bool read() {
    read_children(0, file_.size(), 0);
    return is_sized_;
  }

 private:
  struct Entry {
    int64_t number = 0;
    int64_t type = 0;
    int64_t width = 0, height = 0;
    int64_t left = 0, top = 0, right = 0, bottom = 0;
  };

  /// A live recording states no size for its segment and clusters. The children of such an element
  /// are read as if they were its parent's.
  void read_children(int64_t at, int64_t end, int depth) {
    constexpr int deepest = 8;
    const int64_t first = at;
    while (at < end && found_.flaw.empty()) {
      const Encoded head = file_.at(at, std::min<int64_t>(end - at, 12));
      const VariableNumber id(head);
      const VariableNumber size(head.subspan(id.length));
      const auto kind = static_cast<ElementId>(id.raw);
      // No player reads what trails the last whole segment.
      if (depth == 0 && at > first && is_sized_ && !is_top_level(kind)) return;
      if (id.length == 0 || id.length > 4 || size.length == 0 || depth > deepest) {
        return note_damage(at);
      }
      const int64_t start = at + id.length + size.length;
      if (kind == ElementId::segment) is_sized_ = !size.is_unknown();
      if (size.is_unknown() && (kind == ElementId::segment || kind == ElementId::cluster)) {
        has_open_cluster_ |= kind == ElementId::cluster;
        at = start;
        continue;
      }
      const bool holds_only_top_level = depth == (is_sized_ ? 1 : 0) && !has_open_cluster_;
      if (holds_only_top_level && !is_top_level(kind)) return note_damage(at);
      if (size.value() > end - start) {
        if (end < file_.size()) return note_damage(at);
        found_.is_truncated = true;
      }
      at = start + std::min(size.value(), end - start);
      read_element(kind, start, at - start, depth);
    }
  }

  static bool is_top_level(ElementId kind) {
    using enum ElementId;
    constexpr std::array kinds{ebml,   segment, seek_head,   info,    cues, chapters,
                               tracks, cluster, attachments, padding, tags, crc32};
    return std::ranges::count(kinds, kind) > 0;
  }

  void note_damage(int64_t at) {
    constexpr int64_t longest_header = 12;
    if (file_.size() - at < longest_header) {
      found_.is_truncated = true;
    } else {
      found_.flaw = fmt::format("its structure is damaged at byte {}", at);
    }
  }

  void read_element(ElementId kind, int64_t at, int64_t size, int depth) {
    using enum ElementId;
    const auto descend = [&] { read_children(at, at + size, depth + 1); };
    const auto number = [&] {
      const int64_t low = std::min<int64_t>(size, 4);
      return Fields<std::endian::big>{"file", file_.at(at + size - low, low)}.number(0, low);
    };
    const auto text = [&] { return as_text(file_.at(at, std::min<int64_t>(size, 1024))); };
    switch (kind) {
      case segment:
      case tracks:
      case video:
      case cluster:
      case block_group:
      case attachments: descend(); break;
      case track_entry:
        entry_ = {};
        descend();
        add_track();
        break;
      case track_number: entry_.number = number(); break;
      case track_type: entry_.type = number(); break;
      case pixel_width: entry_.width = number(); break;
      case pixel_height: entry_.height = number(); break;
      case pixel_crop_left: entry_.left = number(); break;
      case pixel_crop_top: entry_.top = number(); break;
      case pixel_crop_right: entry_.right = number(); break;
      case pixel_crop_bottom: entry_.bottom = number(); break;
      case block:
      case simple_block: count_block(file_.at(at, std::min<int64_t>(size, 12)), size); break;
      case attached_file:
        media_type_.clear();
        descend();
        break;
      case file_media_type: media_type_ = text(); break;
      case file_data:
        if (found_.attachments.size() <= most_attachments && !shows_nothing(text(), media_type_)) {
          found_.attachments.push_back({at, size});
        }
        break;
      default: break;
    }
  }

  auto track_numbered(int64_t number) {
    return std::ranges::find(found_.tracks, number, &Inventory::Track::id);
  }

  /// Each of several joined segments lists its tracks again.
  void add_track() {
    constexpr int64_t video_type = 1;
    const auto [number, type, width, height, left, top, right, bottom] = entry_;
    if (type != video_type || track_numbered(number) != found_.tracks.end() ||
        found_.tracks.size() == most_listed_tracks) {
      return;
    }
    Inventory::Track& track = found_.tracks.emplace_back(Inventory::Track{.id = number});
    if (left + top + right + bottom > 0) {
      track.crop = {left, top, width - left - right, height - top - bottom};
    }
  }

  /// A block has its track's number, two bytes of time and one of flags. If it is laced, the number
  /// of its further frames follows.
  void count_block(Encoded head, int64_t size) {
    constexpr std::byte lacing{0x06};
    const VariableNumber number(head);
    if (number.length == 0 || size <= number.length + 3) return;
    const auto track = track_numbered(number.value());
    if (track == found_.tracks.end()) return;
    const bool is_laced = (head[number.length + 2] & lacing) != std::byte{0};
    track->packets += 1 + (is_laced ? std::to_integer<int>(head[number.length + 3]) : 0);
  }

  ReadAhead file_;
  Inventory& found_;
  bool is_sized_ = false;
  bool has_open_cluster_ = false;
  Entry entry_;
  std::string media_type_;
};

}  // namespace

Inventory matroska_inventory(ByteSource& bytes) {
  Inventory found;
  found.states_its_size = MatroskaReader(bytes, found).read();
  return found;
}

}  // namespace infer
