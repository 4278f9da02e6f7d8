#include "pictures/media/containers/items.h"

#include <map>

namespace infer {
namespace {

constexpr std::size_t version_and_flags = 4;

struct ItemEntry {
  std::string_view type;
  bool is_picture = false;
  PictureItem::Role role = PictureItem::Role::picture;
};

/// An item of an unknown type counts as a picture. A `tmap` only joins a picture to its gain map.
bool is_picture_type(std::string_view type, std::string_view description) {
  using namespace std::string_view_literals;
  if (type == "mime") return description.find("\0image/"sv) != std::string_view::npos;
  return type != "Exif" && type != "uri " && type != "iptc" && type != "rgan" && type != "tmap";
}

std::map<int64_t, ItemEntry> item_entries(Encoded meta) {
  const Encoded list = find_box(after_bytes(meta, version_and_flags), {"iinf"});
  if (list.empty()) return {};
  std::map<int64_t, ItemEntry> entries;
  Encoded rest = after_bytes(list, version_and_flags + (list[0] == std::byte{0} ? 2 : 4));
  while (const std::optional<IsoBox> box = take_box(rest)) {
    const BoxFields& entry = box->contents;
    if (box->type != "infe" || entry.number(0, 1) < 2) continue;  // Older entries have no type.
    const int64_t id_size = entry.number(0, 1) == 2 ? 2 : 4;
    const std::string_view type = as_text(entry.at(6 + id_size, 4));
    entries[entry.number(4, id_size)] = {
        type, is_picture_type(type, as_text(entry.bytes.subspan(10 + id_size)))};
  }
  return entries;
}

}  // namespace

std::vector<ItemReference> item_references(Encoded meta) {
  const Encoded list = find_box(after_bytes(meta, version_and_flags), {"iref"});
  if (list.empty()) return {};
  const int64_t id_size = list[0] == std::byte{0} ? 2 : 4;
  std::vector<ItemReference> references;
  Encoded rest = after_bytes(list, version_and_flags);
  while (const std::optional<IsoBox> box = take_box(rest)) {
    ItemReference reference{box->type, box->contents.number(0, id_size)};
    for (int64_t i = 0; i < box->contents.number(id_size, 2); ++i) {
      reference.to.push_back(box->contents.number(id_size + 2 + i * id_size, id_size));
    }
    references.push_back(std::move(reference));
  }
  return references;
}

std::vector<PictureItem> picture_items(Encoded meta) {
  using enum PictureItem::Role;
  std::map<int64_t, ItemEntry> entries = item_entries(meta);
  for (const auto& [type, from, to] : item_references(meta)) {
    ItemEntry& source = entries[from];
    if (type == "thmb") source.role = thumbnail;
    if (type == "auxl" && source.role == picture) source.role = auxiliary;
    if (type != "dimg") continue;
    if (source.type == "tmap" && to.size() == 2) entries[to[1]].role = gain_map;
    if (source.type != "grid" && source.type != "iovl" && source.type != "iden") continue;
    for (const int64_t part : to) entries[part].is_picture = false;
  }
  std::vector<PictureItem> items;
  for (const auto& [id, entry] : entries) {
    if (entry.is_picture) items.push_back({id, entry.role});
  }
  return items;
}

}  // namespace infer
