#include <libheif/heif.h>

#include <algorithm>
#include <cstring>
#include <set>
#include <system_error>
#include <thread>
#include <vector>

#include "pictures/media/codec_library.h"
#include "pictures/media/containers/items.h"

namespace infer {
namespace {

struct Libheif {
  static constexpr std::string_view format = "HEIC";
  SharedLibrary file = SharedLibrary::of_system(INFER_HEIC_LIBRARY);
  INFER_IMPORT(heif_context_alloc);
  INFER_IMPORT(heif_context_free);
  INFER_IMPORT(heif_context_get_image_handle);
  INFER_IMPORT(heif_context_get_list_of_top_level_image_IDs);
  INFER_IMPORT(heif_context_get_number_of_top_level_images);
  INFER_IMPORT(heif_context_get_primary_image_ID);
  INFER_IMPORT(heif_context_read_from_memory_without_copy);
  INFER_IMPORT(heif_context_set_max_decoding_threads);
  INFER_IMPORT(heif_context_set_maximum_image_size_limit);
  INFER_IMPORT(heif_decode_image);
  INFER_IMPORT(heif_decoding_options_alloc);
  INFER_IMPORT(heif_decoding_options_free);
  INFER_IMPORT(heif_get_version_number);
  INFER_IMPORT(heif_image_get_height);
  INFER_IMPORT(heif_image_get_plane_readonly);
  INFER_IMPORT(heif_image_get_width);
  INFER_IMPORT(heif_image_handle_get_height);
  INFER_IMPORT(heif_image_handle_get_ispe_height);
  INFER_IMPORT(heif_image_handle_get_ispe_width);
  INFER_IMPORT(heif_image_handle_get_list_of_thumbnail_IDs);
  INFER_IMPORT(heif_image_handle_get_nclx_color_profile);
  INFER_IMPORT(heif_image_handle_get_number_of_thumbnails);
  INFER_IMPORT(heif_image_handle_get_raw_color_profile);
  INFER_IMPORT(heif_image_handle_get_raw_color_profile_size);
  INFER_IMPORT(heif_image_handle_get_thumbnail);
  INFER_IMPORT(heif_image_handle_get_width);
  INFER_IMPORT(heif_image_handle_is_premultiplied_alpha);
  INFER_IMPORT(heif_image_handle_release);
  INFER_IMPORT(heif_image_release);
  INFER_IMPORT(heif_init);
  INFER_IMPORT(heif_nclx_color_profile_free);

  /// Loads the plug-ins. A failure shows only when a picture needs that plug-in.
  Libheif() { heif_init(nullptr); }
};

template <typename T, typename Released = T>
using Owned = std::unique_ptr<T, void (*)(Released*)>;

void check(const heif_error& error) {
  if (error.code == heif_error_Ok) return;
  if (error.subcode == heif_suberror_End_of_data) fail_truncated(Libheif::format);
  const std::string_view message(error.message, std::strcspn(error.message, "\n"));
  if (error.subcode == heif_suberror_Security_limit_exceeded) {
    fail(ErrorCode::limit_exceeded, "the picture is too large for libheif: {}", message);
  }
  fail_damaged(Libheif::format, message);
}

/// libde265 waits for ever for a thread that it could not start.
void check_that_a_thread_starts() {
  try {
    std::thread([] {}).join();
  } catch (const std::system_error& error) {
    fail(ErrorCode::out_of_memory, "cannot start a thread for HEIC: {}", error.what());
  }
}

/// Since iOS 18 a gain map and the metadata each refer to two pictures, for which libheif
/// before 1.18 refuses the file. Returns a copy in which such references have no known type, or
/// nothing if there are none.
std::string without_double_references(Encoded bytes) {
  std::string copy;
  for (const auto& [type, from, to] : item_references(find_box(bytes, {"meta"}))) {
    if ((type != "auxl" && type != "cdsc" && type != "thmb") || to.size() < 2) continue;
    if (copy.empty()) copy = as_text(bytes);
    copy.replace(type.data() - as_text(bytes).data(), 4, "skip");
  }
  return copy;
}

/// Its frames are its primary picture and then any others, such as those of a burst. libheif turns
/// them upright.
class Heic final : public Decoder {
 public:
  Heic(Encoded bytes, const PictureLimits& limits) : limits_(limits) {
    if (!context_) throw std::bad_alloc();
    items_ = picture_items(find_box(bytes, {"meta"}));
    if (lib_.heif_get_version_number() < 0x01120000) mended_ = without_double_references(bytes);
    if (!mended_.empty()) bytes = as_bytes(mended_);
    lib_.heif_context_set_max_decoding_threads(context_.get(), 0);
    check(lib_.heif_context_read_from_memory_without_copy(context_.get(), bytes.data(),
                                                          bytes.size(), nullptr));
    const int count = lib_.heif_context_get_number_of_top_level_images(context_.get());
    if (count > limits.frames) fail_frame_limit(limits);
    ids_.resize(count);
    lib_.heif_context_get_list_of_top_level_image_IDs(context_.get(), ids_.data(), count);
    heif_item_id primary = 0;
    check(lib_.heif_context_get_primary_image_ID(context_.get(), &primary));
    std::erase(ids_, primary);
    ids_.insert(ids_.begin(), primary);

    const int64_t frames = std::ssize(ids_);
    Header largest;
    int64_t longest_side = 0;
    for (const heif_item_id id : ids_) {
      const auto handle = handle_of(id);
      // All that is stored is decoded, however little of it is shown.
      const Header stored = stored_size_of(*handle);
      check_limits({stored.width, stored.height, frames}, limits);
      longest_side = std::max({longest_side, stored.width, stored.height});
      const Header shown = size_of(*handle);
      check_limits(shown, limits);
      if (shown.width * shown.height > largest.width * largest.height) largest = shown;
    }
    sort_items();
    set_header({largest.width, largest.height, std::ssize(ids_)}, upright, limits);
    if (!find_box(bytes, {"moov"}).empty())
      dispute_ = "it holds a sequence too, which cannot be read";
    // A grid of tiles states its size a second time, which may not be far beyond the first.
    constexpr int usual_tile = 2048;
    lib_.heif_context_set_maximum_image_size_limit(context_.get(),
                                                   static_cast<int>(longest_side) + usual_tile);
  }

  Picture decode(int64_t frame, LeastSize /*least*/) override {
    return read(*handle_of(ids_[frame]), /*is_cropped=*/true);
  }

  Notes notes(int64_t frame) override {
    const std::shared_ptr handle = handle_of(ids_[frame]);
    Notes notes{colours_of(*handle)};
    const Header stored = stored_size_of(*handle);
    const Header shown = size_of(*handle);
    if (hides_much(stored.width * stored.height, shown.width * shown.height)) {
      notes.asides.push_back(
          {Reading::uncropped, [this, handle] { return read(*handle, false); }, notes.colours});
    }
    for (const auto& [id, reading] : std::span(asides_).first(frame == 0 ? asides_.size() : 0)) {
      const std::shared_ptr aside = handle_of(id);
      notes.asides.push_back(
          {reading, [this, aside] { return read(*aside, true); }, colours_of(*aside)});
    }
    const std::vector<heif_item_id> ids = thumbnails_of(*handle);
    for (const heif_item_id id : ids) {
      heif_image_handle* found = nullptr;
      check(lib_.heif_image_handle_get_thumbnail(handle.get(), id, &found));
      const std::shared_ptr<heif_image_handle> thumbnail(found, lib_.heif_image_handle_release);
      const auto decode_thumbnail = [this, thumbnail, count = std::ssize(ids) * std::ssize(ids_)] {
        const Header size = stored_size_of(*thumbnail);
        check_limits({size.width, size.height, count}, limits_);
        return read(*thumbnail, true);
      };
      notes.asides.push_back({Reading::thumbnail, decode_thumbnail, colours_of(*thumbnail)});
    }
    return notes;
  }

 private:
  [[nodiscard]] std::vector<heif_item_id> thumbnails_of(const heif_image_handle& handle) const {
    std::vector<heif_item_id> ids(lib_.heif_image_handle_get_number_of_thumbnails(&handle));
    lib_.heif_image_handle_get_list_of_thumbnail_IDs(&handle, ids.data(),
                                                     static_cast<int>(ids.size()));
    return ids;
  }

  /// Moves from `ids_` to `asides_` what libheif lists but is no frame, and disputes a picture that
  /// libheif does not list.
  void sort_items() {
    using enum PictureItem::Role;
    std::set<int64_t> listed(ids_.begin(), ids_.end());
    for (const auto& [id, role] : items_) {
      if (role == picture || std::cmp_equal(id, ids_.front()) || std::erase(ids_, id) == 0)
        continue;
      asides_.emplace_back(id, role == thumbnail ? Reading::thumbnail : Reading::gain_map);
    }
    for (const heif_item_id id : ids_) {
      for (const heif_item_id small : thumbnails_of(*handle_of(id))) listed.insert(small);
    }
    for (const auto& [id, role] : items_) {
      if ((role == picture || role == thumbnail) && !listed.contains(id)) {
        dispute_ = fmt::format("its item {} is a picture that is hidden, or of another codec", id);
      }
    }
  }

  [[nodiscard]] ColourSpace colours_of(const heif_image_handle& handle) const {
    ColourSpace colours;
    heif_color_profile_nclx* codes = nullptr;
    if (lib_.heif_image_handle_get_nclx_color_profile(&handle, &codes).code == heif_error_Ok) {
      colours = ColourSpace::from_codes(codes->color_primaries, codes->transfer_characteristics);
      lib_.heif_nclx_color_profile_free(codes);
    }
    colours.profile.resize(lib_.heif_image_handle_get_raw_color_profile_size(&handle));
    if (!colours.profile.empty()) {
      check(lib_.heif_image_handle_get_raw_color_profile(&handle, colours.profile.data()));
    }
    return colours;
  }

  /// A picture that is not cropped is not turned either.
  [[nodiscard]] Picture read(const heif_image_handle& handle, bool is_cropped) const {
    check_that_a_thread_starts();
    const Owned<heif_decoding_options> options(lib_.heif_decoding_options_alloc(),
                                               lib_.heif_decoding_options_free);
    options->ignore_transformations = is_cropped ? 0 : 1;
    options->convert_hdr_to_8bit = 1;
    options->strict_decoding = 1;  // Or a tile that is missing is left blank.
    heif_image* decoded = nullptr;
    check(lib_.heif_decode_image(&handle, &decoded, heif_colorspace_RGB,
                                 heif_chroma_interleaved_RGBA, options.get()));
    const Owned<heif_image, const heif_image> image(decoded, lib_.heif_image_release);
    const Header size = is_cropped ? size_of(handle) : stored_size_of(handle);
    if (lib_.heif_image_get_width(decoded, heif_channel_interleaved) != size.width ||
        lib_.heif_image_get_height(decoded, heif_channel_interleaved) != size.height) {
      fail_damaged(Libheif::format, "its size is not that of its header");
    }

    int stride = 0;
    const std::uint8_t* rgba =
        lib_.heif_image_get_plane_readonly(decoded, heif_channel_interleaved, &stride);
    const bool premultiplied = lib_.heif_image_handle_is_premultiplied_alpha(&handle) != 0;
    Picture picture(size.width, size.height);
    for (int64_t y = 0; y < size.height; ++y, rgba += stride) {
      picture.put(0, y, rgba, size.width,
                  premultiplied ? Blend::replace_premultiplied : Blend::replace);
    }
    return picture;
  }

  [[nodiscard]] Owned<heif_image_handle, const heif_image_handle> handle_of(heif_item_id id) const {
    heif_image_handle* handle = nullptr;
    check(lib_.heif_context_get_image_handle(context_.get(), id, &handle));
    return {handle, lib_.heif_image_handle_release};
  }

  [[nodiscard]] Header size_of(const heif_image_handle& handle) const {
    return {lib_.heif_image_handle_get_width(&handle), lib_.heif_image_handle_get_height(&handle)};
  }

  [[nodiscard]] Header stored_size_of(const heif_image_handle& handle) const {
    return {lib_.heif_image_handle_get_ispe_width(&handle),
            lib_.heif_image_handle_get_ispe_height(&handle)};
  }

  PictureLimits limits_;
  std::string mended_;
  const Libheif& lib_ = loaded<Libheif>();
  Owned<heif_context> context_{lib_.heif_context_alloc(), lib_.heif_context_free};
  std::vector<PictureItem> items_;
  std::vector<heif_item_id> ids_;  // Of the frames.
  std::vector<std::pair<heif_item_id, Reading>> asides_;
};

}  // namespace

constinit const Codec heic_codec{open_whole<Heic>, load<Libheif>};

}  // namespace infer
