#pragma once

#include "pictures/media/formats.h"

namespace infer {

/// Opens a file's frames, in a confined decoder if `limits` ask for that. The walk goes on through
/// each attachment, with the decoder that the attachment needs. The arguments must outlive the
/// result.
std::unique_ptr<FrameSource> open_whole_file(const Format& format, ByteSource& bytes,
                                             const PictureLimits& limits,
                                             const PictureReader::Watch& watch);

}  // namespace infer
