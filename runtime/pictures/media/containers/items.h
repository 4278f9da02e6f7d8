// The still pictures that the `meta` box of an AVIF, a HEIC or an MP4 lists.
#pragma once

#include <vector>

#include "pictures/media/containers/boxes.h"

namespace infer {

struct PictureItem {
  enum class Role {
    picture,
    thumbnail,
    gain_map,
    auxiliary,  ///< The alpha, depth or matte of another picture.
  };

  int64_t id = 0;
  Role role = Role::picture;
};

struct ItemReference {
  std::string_view type;  ///< It lies in the file's own bytes.
  int64_t from = 0;
  std::vector<int64_t> to{};
};

// These take the contents of the `meta` box.
std::vector<ItemReference> item_references(Encoded meta);
/// Leaves out the tiles and layers that another picture is made of.
std::vector<PictureItem> picture_items(Encoded meta);

}  // namespace infer
