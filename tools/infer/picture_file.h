#pragma once

#include <functional>

#include "infer/error.h"
#include "infer/picture.h"
#include "picture_walk.h"

namespace infer::cli {

/// `error`, starting with the picture's name.
Error named_after(const PictureWalk::Entry& entry, const Error& error);

/// Opens a file or standard input, and calls `use` with the reader. The message of any Error starts
/// with the picture's name. If the file can be read but does not open as a picture, `*sha256` gets
/// its hash.
void with_picture(const PictureWalk::Entry& entry, const PictureLimits& limits,
                  const std::function<void(PictureReader&)>& use, std::string* sha256 = nullptr);

}  // namespace infer::cli
