// What a container says that it holds. Demuxers pass over whatever they cannot use, and say
// nothing, so their output is checked against this second reading.
#pragma once

#include <string>
#include <vector>

#include "pictures/media/byte_source.h"
#include "pictures/media/frame_source.h"

namespace infer {

struct Inventory {
  struct Track {
    int64_t id = 0;
    int64_t packets = 0;
    std::optional<Area> crop{};
    // Only for ISO's base media format:
    std::string codec{};
    bool is_auxiliary = false;  ///< The alpha or depth of another track.
  };

  std::vector<Track> tracks;  ///< Only those with pictures, in the file's order.
  std::vector<Attachment> attachments;
  bool has_stills = false;  ///< Picture items, as an AVIF or a HEIC has.
  bool is_truncated = false;
  bool states_its_size = false;  ///< If so, a truncation shows without a look at its length.
  double seconds = 0;            ///< The length that a fragmented MP4 states, or 0.
  std::string flaw;              ///< Why the file may hold more than is listed here. Usually empty.
};

/// More tracks than any file may have. An inventory lists no more.
inline constexpr std::size_t most_listed_tracks = 64;

// Damage ends the reading and is recorded, so that the sound part of a file is still judged.
Inventory iso_inventory(ByteSource& bytes);
Inventory matroska_inventory(ByteSource& bytes);
Inventory avi_inventory(ByteSource& bytes);

/// The MP4, MOV, Matroska, AVIF and HEIC files within a picture's file, wherever they lie. Each
/// maker of phones has its own way to mark the video of a motion photo.
std::vector<Attachment> embedded_files(Encoded picture);

}  // namespace infer
