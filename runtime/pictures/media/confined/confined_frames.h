#pragma once

#include "pictures/media/frame_source.h"

namespace infer {

/// As FrameSource::open(), but a process of its own decodes. `watch` is called while that is
/// awaited. The arguments must outlive the result.
std::unique_ptr<FrameSource> open_confined(const Format& format, ByteSource& bytes,
                                           const PictureLimits& limits,
                                           const PictureReader::Watch& watch);

}  // namespace infer
