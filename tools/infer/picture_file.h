#pragma once

#include <functional>

#include "infer/error.h"
#include "infer/picture.h"
#include "picture_walk.h"

namespace infer::cli {

/// `error`, starting with the picture's name.
Error named_after(const PictureWalk::Entry& entry, const Error& error);

/// Opens a file or standard input for `use`. Any Error from either starts with the picture's name.
/// If it can be read and yet not opened, `sha256` gets its hash.
void with_picture(const PictureWalk::Entry& entry, const PictureLimits& limits,
                  const std::function<void(PictureReader&)>& use, std::string* sha256 = nullptr);

}  // namespace infer::cli
