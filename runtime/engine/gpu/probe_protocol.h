// What passes between the probe and its parent.
//
//   infer-probe GPU MILLISECONDS FOLDER...
//
// GPU is a number, "any", or a device profile in JSON. The rest are Options::gpu_timeout and
// Options::cuda_path. The probe prints lines of "<mark><verb> <text>". It names each link before it
// tries it, so a crash has a culprit. Lines without the mark are the libraries' own.
#pragma once

#include <string_view>

namespace infer::gpu::protocol {

inline constexpr std::string_view mark = "infer-probe:";

inline constexpr std::string_view link = "link";  ///< Starts a link. The previous link passed.
inline constexpr std::string_view finding = "finding";  ///< A fact about the current link.
inline constexpr std::string_view lasting = "lasting";  ///< Why the current link is broken.
inline constexpr std::string_view passing = "passing";  ///< As `lasting`, but transient.
inline constexpr std::string_view file = "file";        ///< A library that was loaded.
inline constexpr std::string_view sound = "sound";      ///< Every link passed.

}  // namespace infer::gpu::protocol
