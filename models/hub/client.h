// Requests to the hub, or to a mirror of it.
#pragma once

#include "infer/hub.h"

namespace infer::hub {

struct Remote {
  std::string path;           ///< Relative to the hub's endpoint.
  std::uintmax_t most_bytes;  ///< A longer file is refused, and none of it is kept.
  std::string sha256{};       ///< If it is known beforehand.
};

/// What a reply's headers say of a file. A member is empty if the headers do not give it.
struct Identity {
  std::string hash;     ///< SHA-256, or Git's SHA-1 for a small file.
  std::string version;  ///< Changes whenever the file does.
};

/// Downloads the remote file into `file`. Resumes a partial download of the same version, and waits
/// between attempts as the hub asks. Returns nothing if there is no such remote file. Throws
/// Unreachable for a failure that may be temporary, and Error for any other.
std::optional<Identity> download(const Remote& remote, const std::filesystem::path& file,
                                 const Listener& listener);

/// The remote file's Identity::version, or "". Reads only the headers.
std::string version_of(const Remote& remote, const Listener& listener);

}  // namespace infer::hub
