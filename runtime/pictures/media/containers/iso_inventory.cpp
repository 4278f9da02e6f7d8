#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "pictures/media/containers/inventory.h"
#include "pictures/media/containers/items.h"
#include "pictures/media/containers/read_ahead.h"

namespace infer {
namespace {

/// Version 1 of a box has 64 bits for each time and offset, where version 0 has 32.
bool has_long_fields(const BoxFields& box) { return box.number(0, 1) == 1; }

/// The field that follows the times of creation and modification, in `mvhd` and `tkhd`.
int64_t field_after_dates(Encoded header) {
  const BoxFields fields{"file", header};
  return fields.number(has_long_fields(fields) ? 20 : 12, 4);
}

/// A `clap` box gives the width, the height and the offset of the centre, as fractions.
std::optional<Area> clean_aperture(const BoxFields& sample_entry) {
  constexpr std::size_t fixed_fields = 78;
  const BoxFields box{"file", find_box(after_bytes(sample_entry.bytes, fixed_fields), {"clap"})};
  if (box.bytes.size() < 32) return std::nullopt;
  const auto fraction = [&](int64_t i) {
    return static_cast<std::int32_t>(box.number(8 * i, 4)) /
           std::max<int64_t>(box.number(8 * i + 4, 4), 1);
  };
  return Area{(sample_entry.number(24, 2) - fraction(0)) / 2 + fraction(2),
              (sample_entry.number(26, 2) - fraction(1)) / 2 + fraction(3), fraction(0),
              fraction(1)};
}

class IsoReader {
 public:
  IsoReader(ByteSource& bytes, Inventory& found) : file_(bytes), found_(found) {}

  void read() {
    for (int64_t next = 0; next < file_.size();) {
      const int64_t at = next;
      const auto header = BoxHeader::read(file_.at(at, BoxHeader::longest), file_.size() - at);
      if (!header) return;
      next += header->size;
      const std::string type(header->type);
      if (type == "ftyp" && has_movie_) {  // Another file follows.
        found_.attachments.push_back({at, file_.size() - at});
        return;
      }
      if (type != "moov" && type != "moof" && type != "sidx" && type != "meta") continue;
      constexpr int64_t largest = 128 << 20;
      if (header->size > largest) {
        found_.flaw = fmt::format("its {} box is past 128 MiB", type);
        return;
      }
      found_.is_truncated |= header->is_cut_short;
      const Encoded contents = file_.at(at, header->size).subspan(header->header_size);
      if (type == "moov") read_movie(contents);
      if (type == "moof") read_fragment(contents);
      if (type == "sidx") read_index({"file", contents}, next);
      if (type == "meta") found_.has_stills |= !picture_items(contents).empty();
    }
  }

 private:
  void read_movie(Encoded movie) {
    if (std::exchange(has_movie_, true)) found_.flaw = "it has a second moov box";
    for (Encoded rest = movie; const std::optional<IsoBox> box = take_box(rest);) {
      if (box->type == "trak") read_track(box->contents.bytes);
    }
    const BoxFields length{"file", find_box(movie, {"mvex", "mehd"})};
    if (length.bytes.empty()) return;
    const int64_t ticks = has_long_fields(length) ? length.long_number(4) : length.number(4, 4);
    const int64_t timescale = field_after_dates(find_box(movie, {"mvhd"}));
    // A length whose bits are all set is unknown.
    if (std::cmp_not_equal(ticks, UINT32_MAX) && ticks < BoxFields::largest && timescale > 0) {
      found_.seconds = static_cast<double>(ticks) / static_cast<double>(timescale);
    }
  }

  void read_track(Encoded boxes) {
    const auto handler = as_text(after_bytes(find_box(boxes, {"mdia", "hdlr"}), 8)).substr(0, 4);
    if (handler != "vide" && handler != "pict" && handler != "auxv") return;
    if (found_.tracks.size() == most_listed_tracks) return;
    Inventory::Track track{.id = field_after_dates(find_box(boxes, {"tkhd"})),
                           .is_auxiliary = !find_box(boxes, {"tref", "auxl"}).empty()};
    const Encoded tables = find_box(boxes, {"mdia", "minf", "stbl"});
    for (const std::string_view type : {"stsz", "stz2"}) {
      const BoxFields sizes{"file", find_box(tables, {type})};
      if (!sizes.bytes.empty()) track.packets += sizes.number(8, 4);
    }
    Encoded entries = after_bytes(find_box(tables, {"stsd"}), 8);
    if (const std::optional<IsoBox> entry = take_box(entries)) {
      track.codec = entry->type;
      track.crop = clean_aperture(entry->contents);
    }
    found_.tracks.push_back(std::move(track));
  }

  void read_fragment(Encoded boxes) {
    while (const std::optional<IsoBox> part = take_box(boxes)) {
      if (part->type != "traf") continue;
      const BoxFields header{"file", find_box(part->contents.bytes, {"tfhd"})};
      const auto track =
          std::ranges::find(found_.tracks, header.number(4, 4), &Inventory::Track::id);
      if (track == found_.tracks.end()) continue;
      for (Encoded rest = part->contents.bytes; const std::optional<IsoBox> run = take_box(rest);) {
        if (run->type == "trun") track->packets += run->contents.number(4, 4);
      }
    }
  }

  /// An index gives the size of each fragment that follows `end`, its own end.
  void read_index(const BoxFields& index, int64_t end) {
    const bool is_long = has_long_fields(index);
    const int64_t first_entry = is_long ? 32 : 24;
    end += is_long ? index.long_number(20) : index.number(16, 4);
    for (int64_t i = 0; i < index.number(first_entry - 2, 2); ++i) {
      end += index.number(first_entry + 12 * i, 4) & INT32_MAX;
    }
    found_.is_truncated |= end > file_.size();
  }

  ReadAhead file_;
  Inventory& found_;
  bool has_movie_ = false;
};

}  // namespace

Inventory iso_inventory(ByteSource& bytes) {
  Inventory found;
  try {
    IsoReader(bytes, found).read();
  } catch (const Error& error) {
    if (error.code() != ErrorCode::bad_image) throw;
    found.flaw = "one of its boxes is damaged";
  }
  return found;
}

}  // namespace infer
