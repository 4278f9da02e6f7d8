#pragma once

#include <set>
#include <vector>

#include "infer/error.h"
#include "pictures/media/byte_source.h"
#include "pictures/media/video/framing.h"

namespace infer {

/// What a video really holds, from a pass over all its packets that decodes none. Headers will not
/// do: recorders state no length, live streams start their clocks late, and sizes change.
struct Census {
  struct Track {
    int stream = 0;  ///< Its index in the container.
    int64_t frames = 0;
    Extent largest{};  ///< As stored. Empty if only decoding can tell.
    bool has_stated_size = false;
    double aspect = 1;  ///< This and the next two are the container's.
    int orientation = upright;
    std::optional<Area> crop{};
  };

  /// Throws limit_exceeded, or bad_image if there is nothing to decode.
  Census(ByteSource& bytes, const PictureLimits& limits);

  std::vector<Track> tracks;  ///< Those with pictures. Covers come last.
  std::set<int> subtitles;    ///< The streams of those that are bitmaps.
  std::vector<Attachment> attachments;
  /// Set if the file holds, or should hold, more than the packets of these tracks.
  std::optional<Error> shortfall;
};

/// Throws limit_exceeded if a video that is at least so long is too long.
void check_length(double seconds, int64_t frames, const PictureLimits& limits);

}  // namespace infer
