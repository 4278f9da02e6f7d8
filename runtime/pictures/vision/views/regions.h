// The parts of a picture that deserve a look of their own.
#pragma once

#include <vector>

#include "pictures/media/picture.h"

namespace infer {

/// Squares that overlap by two fifths or more, along an area that is over twice as long as it is
/// wide. None for any other. Where they would be shorter than `least_length`, they are that long.
std::vector<Area> parts_along(Area area, int64_t least_length);

/// What stands in wide empty margins: all of it together, and the largest few pieces. `glimpse` is
/// `area`, resized. None if the margins are narrow.
std::vector<Area> subjects_in(Area area, const Picture& glimpse);

}  // namespace infer
