// The parts of a picture that deserve a look of their own.
#pragma once

#include <vector>

#include "pictures/media/picture.h"

namespace infer {

/// Covers an area that is over twice as long as it is wide with squares that overlap by two fifths
/// or more. Empty for any other area. A part is at least `least_length` long, even if it is then
/// not square.
std::vector<Area> parts_along(Area area, int64_t least_length);

/// Finds content that is surrounded by wide empty margins: the bounds of all of it, and of the
/// largest few pieces. `glimpse` is `area`, resized. Empty if the margins are narrow.
std::vector<Area> subjects_in(Area area, const Picture& glimpse);

}  // namespace infer
