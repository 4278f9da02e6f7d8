// Requests to the hub, or to a mirror of it.
#pragma once

#include "infer/hub.h"

namespace infer::hub {

struct Remote {
  std::string path;           ///< At the hub.
  std::uintmax_t most_bytes;  ///< A longer file is refused, and none of it is kept.
  std::string sha256{};       ///< If it is known beforehand.
};

/// What a reply's headers say of a file. Each is empty if they do not.
struct Identity {
  std::string hash;     ///< SHA-256, or Git's SHA-1 for a small file.
  std::string version;  ///< Changes whenever the file does.
};

/// Makes `file` the whole of the remote file. It goes on from a part that an earlier try left, if
/// that is of the same version, and waits as the hub asks. Returns nothing if there is no such
/// file. Throws Unreachable for a fault that may pass, and an Error for any other.
std::optional<Identity> download(const Remote& remote, const std::filesystem::path& file,
                                 const Listener& listener);

/// Reads only the headers.
std::string version_of(const Remote& remote, const Listener& listener);

}  // namespace infer::hub
