#include <jxl/decode.h>

#include <algorithm>
#include <type_traits>

#include "pictures/media/codec_library.h"
#include "pictures/media/decoder.h"

namespace infer {
namespace {

struct Libjxl {
  static constexpr std::string_view format = "JPEG XL";
  SharedLibrary file = SharedLibrary::of_system(INFER_JXL_LIBRARY);
  INFER_IMPORT(JxlDecoderCreate);
  INFER_IMPORT(JxlDecoderDestroy);
  INFER_IMPORT(JxlDecoderGetBasicInfo);
  INFER_IMPORT(JxlDecoderGetColorAsEncodedProfile);
  INFER_IMPORT(JxlDecoderGetColorAsICCProfile);
  INFER_IMPORT(JxlDecoderGetExtraChannelInfo);
  INFER_IMPORT(JxlDecoderGetFrameHeader);
  INFER_IMPORT(JxlDecoderGetICCProfileSize);
  INFER_IMPORT(JxlDecoderProcessInput);
  INFER_IMPORT(JxlDecoderReset);
  INFER_IMPORT(JxlDecoderSetExtraChannelBuffer);
  INFER_IMPORT(JxlDecoderSetImageOutBuffer);
  INFER_IMPORT(JxlDecoderSetInput);
  INFER_IMPORT(JxlDecoderSetPreferredColorProfile);
  INFER_IMPORT(JxlDecoderSetPreviewOutBuffer);
  INFER_IMPORT(JxlDecoderSkipFrames);
  INFER_IMPORT(JxlDecoderSubscribeEvents);
};

/// libjxl composes the frames and turns them upright.
class Jxl final : public Decoder {
 public:
  Jxl(Encoded bytes, const PictureLimits& limits) : bytes_(bytes) {
    if (!decoder_) throw std::bad_alloc();
    restart(JXL_DEC_BASIC_INFO | JXL_DEC_FRAME);
    expect(JXL_DEC_BASIC_INFO);
    check(lib_.JxlDecoderGetBasicInfo(decoder_.get(), &info_));
    check_limits({info_.xsize, info_.ysize}, limits);
    if (info_.have_preview != 0) check_limits({info_.preview.xsize, info_.preview.ysize}, limits);
    find_black_ink();
    while (next_event() == JXL_DEC_FRAME) {
      JxlFrameHeader frame{};
      check(lib_.JxlDecoderGetFrameHeader(decoder_.get(), &frame));
      ticks_.push_back(frame.duration);
      check_limits({info_.xsize, info_.ysize, std::ssize(ticks_)}, limits);
    }
    set_header({info_.xsize, info_.ysize, std::ssize(ticks_)}, upright, limits);
  }

  Picture decode(int64_t frame, LeastSize /*least*/) override {
    if (const auto next = std::exchange(next_frame_, std::nullopt); next != frame) {
      restart(JXL_DEC_COLOR_ENCODING | JXL_DEC_FULL_IMAGE);
      lib_.JxlDecoderSkipFrames(decoder_.get(), frame);
      read_colours();
    }
    expect(JXL_DEC_NEED_IMAGE_OUT_BUFFER);
    Picture picture = read(info_.xsize, info_.ysize, lib_.JxlDecoderSetImageOutBuffer,
                           JXL_DEC_FULL_IMAGE, black_);
    next_frame_ = frame + 1;
    return picture;
  }

  Notes notes(int64_t frame) override {
    Notes notes{colours_};
    notes.colours.has_inks = black_.has_value();
    if (frame == 0 && info_.have_preview != 0) {
      notes.asides.push_back({Reading::thumbnail, [this] { return read_preview(); }, colours_});
    }
    return notes;
  }

 private:
  [[nodiscard]] double seconds_shown(int64_t frame) const override {
    const JxlAnimationHeader& clock = info_.animation;
    if (clock.tps_numerator == 0) return 0;
    return static_cast<double>(ticks_[frame]) * clock.tps_denominator / clock.tps_numerator;
  }

  /// CMYK keeps its black in an extra channel.
  void find_black_ink() {
    for (std::uint32_t i = 0; i < info_.num_extra_channels && !black_; ++i) {
      JxlExtraChannelInfo channel{};
      check(lib_.JxlDecoderGetExtraChannelInfo(decoder_.get(), i, &channel));
      if (channel.type == JXL_CHANNEL_BLACK) black_ = i;
    }
    if (black_ && info_.alpha_bits > 0) dispute_ = "it has both black ink and alpha";
  }

  static void check(JxlDecoderStatus status) {
    if (status != JXL_DEC_SUCCESS) fail_damaged(Libjxl::format, "its data is damaged");
  }

  void restart(int events) {
    next_frame_.reset();
    lib_.JxlDecoderReset(decoder_.get());
    check(lib_.JxlDecoderSubscribeEvents(decoder_.get(), events));
    check(lib_.JxlDecoderSetInput(
        decoder_.get(), reinterpret_cast<const std::uint8_t*>(bytes_.data()), bytes_.size()));
  }

  JxlDecoderStatus next_event() {
    const JxlDecoderStatus event = lib_.JxlDecoderProcessInput(decoder_.get());
    if (event == JXL_DEC_NEED_MORE_INPUT) fail_truncated(Libjxl::format);
    if (event == JXL_DEC_ERROR) check(event);
    return event;
  }

  void expect(JxlDecoderStatus event) {
    if (next_event() != event) check(JXL_DEC_ERROR);
  }

  /// Before version 0.9, the functions about colour take a pixel format that they do not use.
  template <typename Function, typename... Arguments>
  JxlDecoderStatus ask(Function* function, Arguments... arguments) {
    if constexpr (std::is_invocable_v<Function*, JxlDecoder*, Arguments...>) {
      return function(decoder_.get(), arguments...);
    } else {
      return function(decoder_.get(), nullptr, arguments...);
    }
  }

  void read_colours() {
    expect(JXL_DEC_COLOR_ENCODING);
    colours_ = {};
    // NOLINTNEXTLINE(bugprone-invalid-enum-default-initialization): grey sets no primaries.
    JxlColorEncoding codes{};
    if (ask(lib_.JxlDecoderGetColorAsEncodedProfile, JXL_COLOR_PROFILE_TARGET_ORIGINAL, &codes) ==
        JXL_DEC_SUCCESS) {
      colours_ = ColourSpace::from_codes(codes.primaries, codes.transfer_function);
    } else if (info_.uses_original_profile == 0) {
      // libjxl cannot convert to the file's profile, and would give linear light.
      codes.color_space =
          info_.num_color_channels == 1 ? JXL_COLOR_SPACE_GRAY : JXL_COLOR_SPACE_RGB;
      codes.white_point = JXL_WHITE_POINT_D65;
      codes.primaries = JXL_PRIMARIES_SRGB;
      codes.transfer_function = JXL_TRANSFER_FUNCTION_SRGB;
      return check(lib_.JxlDecoderSetPreferredColorProfile(decoder_.get(), &codes));
    }
    std::size_t size = 0;
    check(ask(lib_.JxlDecoderGetICCProfileSize, JXL_COLOR_PROFILE_TARGET_DATA, &size));
    colours_.profile.resize(size);
    check(ask(lib_.JxlDecoderGetColorAsICCProfile, JXL_COLOR_PROFILE_TARGET_DATA,
              reinterpret_cast<std::uint8_t*>(colours_.profile.data()), size));
  }

  Picture read_preview() {
    restart(JXL_DEC_COLOR_ENCODING | JXL_DEC_PREVIEW_IMAGE);
    read_colours();
    expect(JXL_DEC_NEED_PREVIEW_OUT_BUFFER);
    return read(info_.preview.xsize, info_.preview.ysize, lib_.JxlDecoderSetPreviewOutBuffer,
                JXL_DEC_PREVIEW_IMAGE);
  }

  Picture read(int64_t width, int64_t height, decltype(JxlDecoderSetImageOutBuffer)* set_buffer,
               JxlDecoderStatus done, std::optional<std::uint32_t> black = std::nullopt) {
    const JxlPixelFormat format{4, JXL_TYPE_UINT8, JXL_NATIVE_ENDIAN, 0};
    const Buffer rgba(width * height * 4);
    check(set_buffer(decoder_.get(), &format, rgba.data(), rgba.size()));
    const Buffer ink(black ? width * height : 0);
    if (black) {
      const JxlPixelFormat plane{1, JXL_TYPE_UINT8, JXL_NATIVE_ENDIAN, 0};
      check(lib_.JxlDecoderSetExtraChannelBuffer(decoder_.get(), &plane, ink.data(), ink.size(),
                                                 *black));
    }
    expect(done);
    Picture picture(width, height);
    picture.put(0, 0, rgba.as<std::uint8_t>(), width * height,
                info_.alpha_premultiplied != 0 ? Blend::replace_premultiplied : Blend::replace);
    if (black) std::copy_n(ink.as<std::uint8_t>(), width * height, picture.writable_alpha(0, 0));
    return picture;
  }

  const Libjxl& lib_ = loaded<Libjxl>();
  std::unique_ptr<JxlDecoder, void (*)(JxlDecoder*)> decoder_{lib_.JxlDecoderCreate(nullptr),
                                                              lib_.JxlDecoderDestroy};
  Encoded bytes_;
  JxlBasicInfo info_{};  // NOLINT(bugprone-invalid-enum-default-initialization): libjxl fills it.
  std::vector<std::uint32_t> ticks_;  // Of each frame.
  ColourSpace colours_;
  std::optional<std::uint32_t> black_;  // The index of that extra channel.
  std::optional<int64_t> next_frame_;   // The frame that libjxl will give next.
};

}  // namespace

constinit const Codec jxl_codec{open_whole<Jxl>, load<Libjxl>};

}  // namespace infer
