// The decoders behind decode(). Their libraries report errors through a callback that may not
// return. Ours throw: every supported platform unwinds through C frames.
#pragma once

#include <cstddef>
#include <span>

#include "image/decode.h"

namespace infer {

Picture decode_jpeg(std::span<const std::byte> bytes, const DecodeOptions& options);
Picture decode_png(std::span<const std::byte> bytes, const DecodeOptions& options);

/// Every decoder calls this on its header, before it allocates.
void check_pixel_limit(int64_t width, int64_t height, int64_t max_pixels);

}  // namespace infer
