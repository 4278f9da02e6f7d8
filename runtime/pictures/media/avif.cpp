#include <avif/avif.h>

#include <algorithm>
#include <bit>
#include <list>
#include <utility>

#include "pictures/media/codec_library.h"
#include "pictures/media/containers/inventory.h"
#include "pictures/media/containers/items.h"

namespace infer {
namespace {

struct Libavif {
  static constexpr std::string_view format = "AVIF";
  SharedLibrary file = SharedLibrary::of_system(INFER_AVIF_LIBRARY);
  INFER_IMPORT(avifCropRectConvertCleanApertureBox);
  INFER_IMPORT(avifDecoderCreate);
  INFER_IMPORT(avifDecoderDestroy);
  INFER_IMPORT(avifDecoderNthImage);
  INFER_IMPORT(avifDecoderNthImageTiming);
  INFER_IMPORT(avifDecoderParse);
  INFER_IMPORT(avifDecoderSetIOMemory);
  INFER_IMPORT(avifDecoderSetSource);
  INFER_IMPORT(avifImageYUVToRGB);
  INFER_IMPORT(avifResultToString);
  INFER_IMPORT(avifRGBImageSetDefaults);
};

/// The container turns a picture anticlockwise and then mirrors it. Its EXIF data has no say.
int orientation_of(const avifImage& image) {
  // By quarter turns: not mirrored, upside down, and left to right.
  constexpr int orientations[4][3] = {{1, 4, 2}, {8, 5, 7}, {3, 2, 4}, {6, 7, 5}};
  const int turns = (image.transformFlags & AVIF_TRANSFORM_IROT) != 0 ? image.irot.angle % 4 : 0;
  const int axis = std::bit_cast<std::uint8_t>(image.imir) % 2;  // Its name varies by version.
  return orientations[turns][(image.transformFlags & AVIF_TRANSFORM_IMIR) != 0 ? 1 + axis : 0];
}

/// A file may hold a sequence and any number of still pictures. Its first brand says whether the
/// sequence or the primary picture gives its frames, and the rest are asides.
class Avif final : public Decoder {
 public:
  Avif(Encoded bytes, const PictureLimits& limits,
       avifDecoderSource source = AVIF_DECODER_SOURCE_AUTO)
      : bytes_(bytes), limits_(limits) {
    if (!decoder_) throw std::bad_alloc();
    decoder_->strictFlags = AVIF_STRICT_DISABLED;  // As lenient as browsers are.
    decoder_->ignoreExif = decoder_->ignoreXMP = AVIF_TRUE;
    decoder_->imageCountLimit = std::max(limits.frames, 1);
    check(lib_.avifDecoderSetSource(decoder_.get(), source));
    check(lib_.avifDecoderSetIOMemory(
        decoder_.get(), reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()));
    check(lib_.avifDecoderParse(decoder_.get()));

    const avifImage& image = *decoder_->image;
    stored_ = {image.width, image.height, decoder_->imageCount};
    check_limits(stored_, limits);
    avifDiagnostics ignored{};
    if ((image.transformFlags & AVIF_TRANSFORM_CLAP) == 0 ||
        lib_.avifCropRectConvertCleanApertureBox(&crop_, &image.clap, image.width, image.height,
                                                 image.yuvFormat, &ignored) == AVIF_FALSE) {
      crop_ = {0, 0, image.width, image.height};
    }
    orientation_ = orientation_of(image);
    set_header({crop_.width, crop_.height, stored_.frames}, orientation_, limits);
    // The AV1 stream has a size of its own, which may not be far beyond the one just checked.
    constexpr int64_t usual_tile = 1 << 22;
    decoder_->imageSizeLimit = static_cast<std::uint32_t>(std::clamp<int64_t>(
        2 * stored_.width * stored_.height, usual_tile, AVIF_DEFAULT_IMAGE_SIZE_LIMIT));
  }

  Picture decode(int64_t frame, LeastSize /*least*/) override { return read(frame, crop_); }

  Notes notes(int64_t frame) override {
    Notes notes{colours()};
    add_uncropped(frame, notes);
    if (frame + 1 < stored_.frames) return notes;
    others_.clear();
    work_ = 0;
    const bool has_sequence = !find_box(bytes_, {"moov"}).empty();
    // The frames may be the sequence or the primary item. A repeat is soon found to be one.
    if (has_sequence && stored_.frames == 1)
      add_other(bytes_, AVIF_DECODER_SOURCE_TRACKS, Reading::alternative, notes);
    if (has_sequence) audit_tracks();
    add_items(/*with_primary=*/has_sequence, notes);
    return notes;
  }

 private:
  /// libavif reads the first AV1 track and its alpha, and no fragment.
  void audit_tracks() {
    const Inventory listed = iso_inventory(*ByteSource::of(bytes_));
    const auto alphas = std::ranges::count(listed.tracks, true, &Inventory::Track::is_auxiliary);
    const bool is_all_av1 =
        std::ranges::all_of(listed.tracks, [](const auto& track) { return track.codec == "av01"; });
    if (!is_all_av1 || alphas > 1 || std::ssize(listed.tracks) - alphas > 1) {
      dispute_ = "it has a video track beside its pictures";
    }
    if (!find_box(bytes_, {"moof"}).empty()) dispute_ = "it has fragments of a video";
    if (!listed.flaw.empty()) dispute_ = listed.flaw;
  }

  /// libavif reads only the primary item, so each other item is made the primary of a copy.
  void add_items(bool with_primary, Notes& notes) {
    constexpr std::size_t most_items = 32;
    const Encoded meta = find_box(bytes_, {"meta"});
    const BoxFields primary{Libavif::format, find_box(after_bytes(meta, 4), {"pitm"})};
    const std::vector<PictureItem> items = picture_items(meta);
    if (items.empty()) return;
    if (items.size() > most_items) {
      dispute_ = fmt::format("it holds more than {} pictures", most_items);
      return;
    }
    const int64_t id_size = primary.number(0, 1) == 0 ? 2 : 4;
    for (const auto& [id, role] : items) {
      const bool is_primary = id == primary.number(4, id_size);
      if (is_primary ? !with_primary : role == PictureItem::Role::auxiliary) continue;
      if (edited_.empty()) edited_ = without_thumbnail_marks();
      char* field = &edited_[primary.at(4, id_size).data() - bytes_.data()];
      for (int64_t i = 0; i < id_size; ++i)
        field[i] = static_cast<char>(id >> 8 * (id_size - 1 - i));
      const Reading reading = role == PictureItem::Role::thumbnail  ? Reading::thumbnail
                              : role == PictureItem::Role::gain_map ? Reading::gain_map
                                                                    : Reading::alternative;
      // Parsing is over when the next item is made primary, so all can share the copy.
      add_other(as_bytes(edited_), AVIF_DECODER_SOURCE_PRIMARY_ITEM, reading, notes);
    }
  }

  /// A copy of the file. libavif would refuse a thumbnail as the primary item.
  [[nodiscard]] std::string without_thumbnail_marks() const {
    std::string copy(as_text(bytes_));
    for (const ItemReference& reference : item_references(find_box(bytes_, {"meta"}))) {
      if (reference.type == "thmb")
        copy.replace(reference.type.data() - as_text(bytes_).data(), 4, "skip");
    }
    return copy;
  }

  [[nodiscard]] ColourSpace colours() const {
    const avifImage& image = *decoder_->image;
    ColourSpace space =
        ColourSpace::from_codes(image.colorPrimaries, image.transferCharacteristics);
    space.profile.assign(image.icc.data, image.icc.data + image.icc.size);
    return space;
  }

  /// Browsers ignore most crops.
  void add_uncropped(int64_t frame, Notes& notes) {
    if (!hides_much(stored_.width * stored_.height, int64_t{crop_.width} * crop_.height)) return;
    const avifCropRect all{0, 0, decoder_->image->width, decoder_->image->height};
    notes.asides.push_back({Reading::uncropped, [=, this] { return read(frame, all); }, colours()});
  }

  void add_other(Encoded file, avifDecoderSource source, Reading reading, Notes& notes) {
    try {
      Avif& other = others_.emplace_back(file, limits_, source);
      const auto [width, height, frames] = other.stored_;
      check_work(work_ += static_cast<double>(width * height * frames), limits_);
      for (int64_t i = 0; i < other.stored_.frames; ++i) {
        notes.asides.push_back(
            {reading, [&other, i] { return other.read(i, other.crop_); }, other.colours()});
        other.add_uncropped(i, notes);
      }
    } catch (const Error& error) {
      if (error.code() == ErrorCode::out_of_memory) throw;
      dispute_ = fmt::format("it holds another picture, and {}", error.what());
    }
  }

  Picture read(int64_t frame, avifCropRect crop) {
    check(lib_.avifDecoderNthImage(decoder_.get(), static_cast<std::uint32_t>(frame)));
    const avifImage& image = *decoder_->image;
    if (std::cmp_not_equal(image.width, stored_.width) ||
        std::cmp_not_equal(image.height, stored_.height)) {
      fail_damaged(Libavif::format, "its size is not that of its header");
    }
    avifRGBImage rgba{};
    lib_.avifRGBImageSetDefaults(&rgba, &image);
    rgba.depth = 8;
    rgba.rowBytes = image.width * 4;
    const Buffer pixels(std::size_t{rgba.rowBytes} * image.height);
    rgba.pixels = pixels.as<std::uint8_t>();
    check(lib_.avifImageYUVToRGB(&image, &rgba));

    Picture picture(crop.width, crop.height);
    for (int64_t y = 0; y < picture.height(); ++y) {
      picture.put(0, y, rgba.pixels + ((crop.y + y) * image.width + crop.x) * 4, picture.width(),
                  Blend::replace);
    }
    return turn_upright(std::move(picture), orientation_);
  }

  [[nodiscard]] double seconds_shown(int64_t frame) const override {
    avifImageTiming timing{};  // It stays 0 if the file's table of times is damaged.
    lib_.avifDecoderNthImageTiming(decoder_.get(), static_cast<std::uint32_t>(frame), &timing);
    return timing.duration;
  }

  /// libavif tells its own limits, and a short file, from other faults only in its diagnosis.
  void check(avifResult result) const {
    if (result == AVIF_RESULT_OK) return;
    if (result == AVIF_RESULT_OUT_OF_MEMORY) throw std::bad_alloc();
    const std::string_view diagnosis = decoder_->diag.error;
    const auto mentions = [&](std::string_view phrase) {
      return diagnosis.find(phrase) != std::string_view::npos;
    };
    if (result == AVIF_RESULT_TRUNCATED_DATA || mentions("runcated")) {
      fail_truncated(Libavif::format);
    }
    if (mentions("imageCountLimit")) fail_frame_limit(limits_);
    if (mentions("dimensions are too large")) {
      fail(ErrorCode::limit_exceeded, "the picture is too large for libavif: {}", diagnosis);
    }
    fail_damaged(Libavif::format, diagnosis.empty() ? lib_.avifResultToString(result) : diagnosis);
  }

  const Libavif& lib_ = loaded<Libavif>();
  std::unique_ptr<avifDecoder, void (*)(avifDecoder*)> decoder_{lib_.avifDecoderCreate(),
                                                                lib_.avifDecoderDestroy};
  Encoded bytes_;
  PictureLimits limits_;
  Header stored_;
  avifCropRect crop_{};
  int orientation_ = upright;
  std::string edited_;  // A copy of the file, with another primary item.
  std::list<Avif> others_;
  double work_ = 0;  // The pixels of `others_`.
};

}  // namespace

constinit const Codec avif_codec{open_whole<Avif>, load<Libavif>};

}  // namespace infer
