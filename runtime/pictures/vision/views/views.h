#pragma once

#include <deque>
#include <string>

#include "pictures/media/frame_source.h"
#include "pictures/vision/pdq.h"
#include "pictures/vision/prepare/preparer.h"

namespace infer {

/// What a viewer can see of a file, as inputs for a model: each reading of each frame, over each
/// backdrop, whole and in its regions and panels. What repeats a recent view is left out.
class Views {
 public:
  struct View {
    int frame;
    double seconds;
    std::string name;
    Area area;  ///< In the pixels of that reading, at its full size.
    Tensor input;
    int turns = 0;  ///< The clockwise quarter turns of the area in `input`.
    std::optional<PdqHashes> hashes{};
    bool is_only_for_hashes =
        false;  ///< As a Panel may be. Only Settings::hashes gives such views.
  };

  struct Settings {
    int frames;  ///< How many frames to sample, evenly spaced and including the last. 0 means all.
    int most_views;
    int threads;
    /// Gives only the usual reading of this frame, and keeps repeated views, since each has its own
    /// place.
    std::optional<int> only_frame{};
    bool turns = false;   ///< Each view is followed by its three turns.
    bool hashes = false;  ///< Computes the PDQ hashes of each view that is not turned.
  };

  /// `source` must outlive this object.
  Views(FrameSource& source, const Preparer& preparer, Settings settings);

  /// The next view, or nothing after the last. Throws limit_exceeded past Settings::most_views.
  std::optional<View> next();

  /// The frames looked at so far, repeats included.
  [[nodiscard]] int frames_seen() const { return frames_seen_; }

 private:
  enum class Region { whole, part, subject, panel };
  struct Look {
    Backdrop backdrop;
    Region region;
    Area area;
    bool is_only_for_hashes = false;
  };
  struct Original {
    Picture glimpse;
    Area area;
  };

  bool take_frame();
  std::optional<Frame> next_frame();
  bool is_sampled(int index);
  PictureView pixels_of(const Look& look);
  bool copies_original(const Look& look, const Picture& glimpse);
  void plan_closer_looks(const Look& look, const Picture& glimpse);
  std::vector<Area> plan_panels(const Look& whole);
  void plan_turns(const View& view, const PictureView& pixels);
  [[nodiscard]] std::string name_of(const Look& look) const;

  FrameSource& source_;
  const Preparer preparer_;
  const Settings settings_;
  const Preprocessing::Size glimpse_size_;

  Wishes wishes_;
  std::optional<Frame> frame_;
  bool is_transparent_ = false;
  bool is_frame_sampled_ = false;
  int64_t samples_due_ = 0;
  std::deque<Look> looks_;
  std::deque<View> turned_;
  std::optional<Original> original_;  // The file's first view.
  std::deque<Picture> recent_;
  int frames_seen_ = 0;
  int64_t looks_taken_ = 0;
  int views_given_ = 0;
};

}  // namespace infer
