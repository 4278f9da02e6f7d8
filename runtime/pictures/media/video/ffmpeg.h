// FFmpeg's libraries, as far as they are used.
#pragma once

extern "C" {
#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>
#include <libavutil/pixdesc.h>
#include <libswscale/swscale.h>
}

#include <memory>

#include "pictures/media/codec_library.h"

namespace infer {

/// libavformat brings libavcodec and libavutil with it.
struct Ffmpeg {
  static constexpr std::string_view format = "video";
  SharedLibrary file = SharedLibrary::of_system(INFER_VIDEO_LIBRARY);
  INFER_IMPORT(av_dict_free);
  INFER_IMPORT(av_dict_set);
  INFER_IMPORT(av_find_input_format);
  INFER_IMPORT(av_frame_alloc);
  INFER_IMPORT(av_frame_free);
  INFER_IMPORT(av_frame_get_side_data);
  INFER_IMPORT(av_freep);
  INFER_IMPORT(av_log_set_level);
  INFER_IMPORT(av_malloc);
  INFER_IMPORT(av_packet_alloc);
  INFER_IMPORT(av_packet_free);
  INFER_IMPORT(av_packet_unref);
  INFER_IMPORT(av_parser_close);
  INFER_IMPORT(av_parser_init);
  INFER_IMPORT(av_parser_parse2);
  INFER_IMPORT(av_pix_fmt_desc_get);
  INFER_IMPORT(av_read_frame);
  INFER_IMPORT(av_read_image_line2);
  INFER_IMPORT(av_strerror);
  INFER_IMPORT(avcodec_alloc_context3);
  INFER_IMPORT(avcodec_decode_subtitle2);
  INFER_IMPORT(avcodec_descriptor_get);
  INFER_IMPORT(avcodec_find_decoder);
  INFER_IMPORT(avcodec_free_context);
  INFER_IMPORT(avcodec_get_name);
  INFER_IMPORT(avcodec_open2);
  INFER_IMPORT(avcodec_parameters_to_context);
  INFER_IMPORT(avcodec_receive_frame);
  INFER_IMPORT(avcodec_send_packet);
  INFER_IMPORT(avformat_alloc_context);
  INFER_IMPORT(avformat_close_input);
  INFER_IMPORT(avformat_index_get_entries_count);
  INFER_IMPORT(avformat_open_input);
  INFER_IMPORT(avio_alloc_context);
  INFER_IMPORT(avio_context_free);
  INFER_IMPORT(avsubtitle_free);

  /// Logging would overwrite the errno that shows a failed allocation.
  Ffmpeg() { av_log_set_level(AV_LOG_QUIET); }
};

struct Swscale {
  static constexpr std::string_view format = "video";
  SharedLibrary file =
      SharedLibrary::of_system("libswscale.so." AV_STRINGIFY(LIBSWSCALE_VERSION_MAJOR));
  INFER_IMPORT(sws_freeContext);
  INFER_IMPORT(sws_getCachedContext);
  INFER_IMPORT(sws_getCoefficients);
  INFER_IMPORT(sws_isSupportedInput);
  INFER_IMPORT(sws_scale);
  INFER_IMPORT(sws_setColorspaceDetails);
};

/// For FFmpeg's functions that free an object by way of the pointer to it.
template <typename T>
struct Release {
  void (*release)(T**);
  void operator()(T* object) const { release(&object); }
};
template <typename T>
using AvOwned = std::unique_ptr<T, Release<T>>;

template <typename T>
AvOwned<T> own(T* object, void (*release)(T**)) {
  if (object == nullptr) throw std::bad_alloc();
  return {object, {release}};
}

}  // namespace infer
