#include "pictures/media/colour.h"

#include <lcms2.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <list>
#include <memory>
#include <mutex>
#include <vector>

#include "pictures/media/codec_library.h"
#include "pictures/media/colour_profile.h"
#include "pictures/media/picture_view.h"

namespace infer {
namespace {

struct Lcms {
  static constexpr std::string_view format = "colour-managed";
  SharedLibrary file = SharedLibrary::of_system(INFER_LCMS_LIBRARY);
  INFER_IMPORT(cmsBuildTabulatedToneCurveFloat);
  INFER_IMPORT(cmsCloseProfile);
  INFER_IMPORT(cmsCreate_sRGBProfile);
  INFER_IMPORT(cmsCreateRGBProfile);
  INFER_IMPORT(cmsCreateTransform);
  INFER_IMPORT(cmsDeleteTransform);
  INFER_IMPORT(cmsDoTransform);
  INFER_IMPORT(cmsFreeToneCurve);
  INFER_IMPORT(cmsGetColorSpace);
  INFER_IMPORT(cmsIsCLUT);
  INFER_IMPORT(cmsOpenProfileFromMem);
};

using Curve = ColourSpace::Curve;
using Profile = std::unique_ptr<void, cmsBool (*)(cmsHPROFILE)>;

constexpr ColourSpace::Chromaticities bt709{.3127, .329, .64, .33, .3, .6, .15, .06};
constexpr ColourSpace::Chromaticities bt2020{.3127, .329, .708, .292, .17, .797, .131, .046};
constexpr ColourSpace::Chromaticities display_p3{.3127, .329, .68, .32, .265, .69, .15, .06};

/// Light up to the knee stays as it is, and all above it is squeezed under white.
double tone_mapped(double nits) {
  constexpr double knee = 0.7;
  const double light = nits / 203;
  return light <= knee ? light : knee + (1 - knee) * (light - knee) / (light + 1 - 2 * knee);
}

/// The curves of ITU-R BT.2100, with HLG on a display of 1,000 nits.
double light_of(double level, const ColourSpace& colours) {
  switch (colours.curve) {
    case Curve::power: return std::pow(level, colours.exponent);
    case Curve::pq: {
      const double root = std::pow(level, 1 / 78.84375);
      const double ratio = std::max(root - 0.8359375, 0.0) / (18.8515625 - 18.6875 * root);
      return tone_mapped(10'000 * std::pow(ratio, 1 / 0.1593017578125));
    }
    case Curve::hlg: {
      const double scene = level <= 0.5
                               ? level * level / 3
                               : (std::exp((level - 0.55991073) / 0.17883277) + 0.28466892) / 12;
      return tone_mapped(1000 * std::pow(scene, 1.2));
    }
    case Curve::srgb: break;
  }
  return level <= 0.04045 ? level / 12.92 : std::pow((level + 0.055) / 1.055, 2.4);
}

cmsHPROFILE open_profile(const ColourSpace& colours, const Lcms& lib) {
  if (!colours.profile.empty() && !colours.is_hdr()) {
    const std::string profile = with_only_table(colours.profile, colours.table);
    return lib.cmsOpenProfileFromMem(profile.data(), static_cast<cmsUInt32Number>(profile.size()));
  }
  std::array<float, 256> lights{};
  for (int i = 0; i < 256; ++i) lights[i] = static_cast<float>(light_of(i / 255.0, colours));
  const std::unique_ptr<cmsToneCurve, void (*)(cmsToneCurve*)> curve(
      lib.cmsBuildTabulatedToneCurveFloat(nullptr, lights.size(), lights.data()),
      lib.cmsFreeToneCurve);
  if (!curve) throw std::bad_alloc();
  const ColourSpace::Chromaticities xy = colours.primaries.value_or(bt709);
  const cmsCIExyY white{xy[0], xy[1], 1};
  const cmsCIExyYTRIPLE primaries{{xy[2], xy[3], 1}, {xy[4], xy[5], 1}, {xy[6], xy[7], 1}};
  const std::array curves{curve.get(), curve.get(), curve.get()};
  return lib.cmsCreateRGBProfile(&white, &primaries, curves.data());
}

class Transform {
 public:
  explicit Transform(ColourSpace space) : colours(std::move(space)) {
    errno = 0;
    const Profile from(open_profile(colours, lib_), lib_.cmsCloseProfile);
    const Profile to(lib_.cmsCreate_sRGBProfile(), lib_.cmsCloseProfile);
    if (from && to) {
      is_grey_ = !colours.has_inks && lib_.cmsGetColorSpace(from.get()) == cmsSigGrayData;
      const cmsUInt32Number stored = colours.has_inks ? TYPE_CMYK_8_REV
                                     : is_grey_       ? TYPE_GRAY_8
                                                      : TYPE_RGB_8;
      // Threads can share a transform that has no cache.
      handle_.reset(lib_.cmsCreateTransform(from.get(), stored, to.get(), TYPE_RGB_8,
                                            INTENT_PERCEPTUAL, cmsFLAGS_NOCACHE));
    }
    if (!handle_ && errno == ENOMEM) throw std::bad_alloc();
    const bool is_matrix = handle_ && !colours.has_inks && !is_grey_ &&
                           lib_.cmsIsCLUT(from.get(), INTENT_PERCEPTUAL, LCMS_USED_AS_INPUT) == 0;
    if (is_matrix && keeps_each_ramp()) handle_.reset();
  }

  [[nodiscard]] std::optional<Picture> apply(const Picture& picture) const {
    if (!handle_) return std::nullopt;
    Picture result = picture.copy();
    if (is_grey_) {
      std::array<std::uint8_t, 256> levels{};
      std::array<Colour, 256> table{};
      for (int i = 0; i < 256; ++i) levels[i] = static_cast<std::uint8_t>(i);
      convert(levels.data(), table.data(), 256);
      for (auto& level : std::span(result.pixel(0, 0), result.pixel(0, result.height()))) {
        level = table[level][1];
      }
    } else if (colours.has_inks) {
      std::vector<std::uint8_t> inks(picture.width() * 4);
      for (int64_t y = 0; y < picture.height(); ++y) {
        for (int64_t x = 0; x < picture.width(); ++x) {
          *std::copy_n(picture.pixel(x, y), 3, &inks[4 * x]) = *picture.alpha(x, y);
        }
        convert(inks.data(), result.pixel(0, y), picture.width());
      }
      result.drop_alpha();
    } else {
      for (int64_t y = 0; y < picture.height(); ++y) {
        convert(picture.pixel(0, y), result.pixel(0, y), picture.width());
      }
    }
    return result;
  }

  const ColourSpace colours;

 private:
  void convert(const void* from, void* to, int64_t count) const {
    lib_.cmsDoTransform(handle_.get(), from, to, static_cast<cmsUInt32Number>(count));
  }

  /// The ramps of red, green and blue settle all that curves and a matrix can do.
  [[nodiscard]] bool keeps_each_ramp() const {
    constexpr int count = 3 * 256;
    constexpr int rounding = 4;  // Profiles of sRGB differ by this much, next to black.
    std::array<Colour, count> ramps{};
    std::array<Colour, count> shown{};
    for (int i = 0; i < count; ++i) ramps[i][i / 256] = static_cast<std::uint8_t>(i);
    convert(ramps.data(), shown.data(), count);
    return std::ranges::equal(ramps, shown, [](const Colour& a, const Colour& b) {
      return std::ranges::equal(a, b, [](int x, int y) { return std::abs(x - y) <= rounding; });
    });
  }

  const Lcms& lib_ = loaded<Lcms>();
  std::unique_ptr<void, void (*)(cmsHTRANSFORM)> handle_{nullptr, lib_.cmsDeleteTransform};
  bool is_grey_ = false;
};

/// A transform takes milliseconds to make, and a few profiles serve nearly all photographs.
std::shared_ptr<const Transform> transform_from(const ColourSpace& colours) {
  constexpr std::size_t kept = 32;
  struct Recent {
    std::mutex mutex;
    std::list<std::shared_ptr<const Transform>> transforms;
  };
  static Recent& recent = *new Recent;  // Never freed, since threads may outlive main().
  auto& [mutex, transforms] = recent;
  std::unique_lock lock(mutex);
  for (auto known = transforms.begin(); known != transforms.end(); ++known) {
    if ((*known)->colours != colours) continue;
    transforms.splice(transforms.begin(), transforms, known);
    return *known;
  }
  lock.unlock();
  auto made = std::make_shared<const Transform>(colours);
  lock.lock();
  if (transforms.size() == kept) transforms.pop_back();
  return transforms.emplace_front(std::move(made));
}

}  // namespace

ColourSpace ColourSpace::from_codes(int primaries, int transfer) {
  ColourSpace colours;
  if (primaries == 9) colours.primaries = bt2020;
  if (primaries == 11 || primaries == 12) colours.primaries = display_p3;
  if (transfer == 5 || transfer == 8) colours.curve = Curve::power;
  if (transfer == 5) colours.exponent = 2.8;
  if (transfer == 16) colours.curve = Curve::pq;
  if (transfer == 18) colours.curve = Curve::hlg;
  return colours;
}

bool ColourSpace::are_codes_defined(int primaries, int transfer) {
  // 2 is unspecified, and 0 and 3 are reserved.
  return (primaries == 1 || (primaries >= 4 && primaries <= 12) || primaries == 22) &&
         (transfer == 1 || (transfer >= 4 && transfer <= 18));
}

std::vector<ColourSpace> rivals_of(const ColourSpace& colours) {
  if (colours.profile.empty()) return {};
  std::vector<ColourSpace> rivals;
  const ColourSpace profile_alone{.profile = colours.profile, .has_inks = colours.has_inks};
  if (profile_alone != colours) {
    rivals.push_back(colours.is_hdr()
                         ? profile_alone
                         : ColourSpace{"", colours.primaries, colours.curve, colours.exponent});
  }
  if (const auto codes = profile_codes(colours.profile); codes && !colours.has_inks) {
    rivals.push_back(ColourSpace::from_codes(codes->first, codes->second));
  }
  const std::vector<std::string_view> tables = profile_tables(colours.profile);
  for (const std::string_view table : tables) {
    const bool is_browsers_choice = table == "A2B0" || (table == matrix_tag && tables.size() == 1);
    if (!is_browsers_choice) rivals.emplace_back(profile_alone).table = table;
  }
  return rivals;
}

std::optional<Picture> to_srgb(const Picture& picture, const ColourSpace& colours) {
  if (colours == ColourSpace{.has_inks = colours.has_inks}) return std::nullopt;
  return transform_from(colours)->apply(picture);
}

Picture without_profile(Picture picture, const ColourSpace& colours) {
  // Black ink darkens the others just as alpha does over black.
  return colours.has_inks ? PictureView(picture, Backdrop::black).copy() : std::move(picture);
}

void load_colour_library() { load<Lcms>(); }

}  // namespace infer
