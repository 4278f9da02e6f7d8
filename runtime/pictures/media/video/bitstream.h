// What a packet's first bits tell without decoding.
#pragma once

#include "pictures/media/frame_source.h"
#include "pictures/media/video/ffmpeg.h"

namespace infer {

/// Whether a VP8 or VP9 packet only prepares a reference for later frames, and is never shown.
bool is_hidden_frame(AVCodecID codec, const AVPacket& packet);

/// The size that a VP9 keyframe states, which FFmpeg's parser does not read.
std::optional<Extent> vp9_keyframe_size(const AVPacket& packet);

/// Whether an HEVC packet has a layer beyond the first, such as alpha or a second eye.
bool has_further_layer(const AVCodecParameters& codec, const AVPacket& packet);

}  // namespace infer
