#include "options/table.h"

#include <fmt/format.h>

#include "base/error.h"
#include "options/presets.h"

namespace infer::options {

// clang-format off
Table running(Options& options) {
  return {
    {"device", text(options.device, "auto|cpu|cuda|cuda:N"), "INFER_DEVICE",
     "Where to run; only auto falls back to the CPU"},
    {"threads", count(options.threads), "INFER_THREADS",
     "0 is every core that affinity and the cgroup quota allow"},
    {"kernels", one_of(options.kernels), "INFER_KERNELS",
     "Tuned CPU kernels, or the general Eigen path only"},
    {"precision", one_of(options.precision), "INFER_PRECISION",
     "auto is fp32 for tensors, and about 11 bits for pictures"},
  };
}

Table gpu(Options& options) {
  return headed("GPU", {
    {"workspace_limit", bytes(options.workspace_limit), "INFER_WORKSPACE_LIMIT",
     "The most scratch memory for cuDNN and cuBLAS in one plan"},
    {"gpu_memory_limit", bytes(options.gpu_memory_limit), "INFER_GPU_MEMORY_LIMIT",
     "The most for one model's weights, arenas and workspaces"},
    {"gpu_timeout", seconds(options.gpu_timeout, 0.001), "INFER_GPU_TIMEOUT",
     "Silence of the GPU or its libraries that counts as a hang"},
    {"plan_cache_limit", bytes(options.plan_cache_limit), "INFER_PLAN_CACHE_LIMIT",
     "The memory for the CPU's plans for recent input shapes"},
    {"cache_dir", path(options.cache_dir, "DIR"), "INFER_CACHE_DIR",
     "For the cache, in place of infer in the XDG cache folder"},
    {"cache_limit", bytes(options.cache_limit), "INFER_CACHE_LIMIT",
     "The most that the cache takes on disk"},
    {"cuda_path", paths(options.cuda_path, "DIR[:DIR...]", ':'), "INFER_CUDA_PATH",
     "Look here first for cuDNN and cuBLAS"},
  });
}

Table model_limits(ModelLimits& limits) {
  return headed("Limits", {
    {"max_model_size", bytes(limits.file_bytes), "INFER_MAX_MODEL_SIZE",
     "The model's file and the external data that it uses"},
    {"max_tensor_size", bytes(limits.tensor_bytes), "INFER_MAX_TENSOR_SIZE",
     "Any one tensor, or the padded input of a window"},
    {"max_nodes", count(limits.nodes), "INFER_MAX_NODES",
     "Nodes, with functions written out"},
    {"max_nesting", count(limits.nesting), "INFER_MAX_NESTING",
     "Functions and branches within one another"},
    {"max_loop_iterations", count(limits.loop_iterations), "INFER_MAX_LOOP_ITERATIONS",
     "The iterations of all loops in one run"},
    {"max_folding_memory", bytes(limits.folding_bytes), "INFER_MAX_FOLDING_MEMORY",
     "Computed constants that are alive at once"},
    {"max_arena_memory", bytes(limits.arena_bytes), "INFER_MAX_ARENA_MEMORY",
     "The working memory of one session"},
  });
}

Table classifying(ClassifierOptions& options) {
  return {
    {"top", count(options.top, 0, 1'000'000), "",
     "Classes to show; 0 shows all"},
    {"labels", path(options.labels, "FILE"), "",
     "Class names, in place of the model's own: lines, a table, JSON or YAML"},
    {"exact_decode", toggle(options.exact_decode), "",
     "Never shrink a JPEG while decoding it"},
    {"srgb", toggle(options.srgb), "",
     "Convert colours by their profile, as moderating always does"},
  };
}

Table outputs(ClassifierOptions& options) {
  return headed("Outputs, in place of what the model shows", {
    {"task", one_of(options.task), "", "What the model gives"},
    {"output_name", text(options.output_name, "NAME"), "", "The output that holds it"},
    {"scores", one_of(options.scores), "", "What makes scores of it"},
    {"min_score", number(options.min_score, 0, 1), "", "Leave out classes and boxes that score less"},
    {"overlap", number(options.overlap, 0, 1), "",
     "Of two boxes whose intersection is more of their union, keep the better"},
  });
}

Table embedding(Options& options) {
  return {
    {.name = "embedding", .value = text(options.embedding, "[TENSOR]"), .variable = "",
     .help = "Add this tensor to each answer; auto, or none, is the vector before the classifier",
     .implied = Options::default_embedding},
  };
}

Table picture_limits(PictureLimits& limits) {
  return headed("Limits", {
    {"max_pixels", count(limits.pixels), "INFER_MAX_PIXELS",
     "Pixels in one frame of a picture"},
    {"max_frames", count(limits.frames), "INFER_MAX_FRAMES",
     "Frames or pages in a picture"},
    {"max_file_size", bytes(limits.file_bytes), "INFER_MAX_FILE_SIZE",
     "A picture's or a video's file"},
    {"max_duration", seconds(limits.duration, 0.001), "INFER_MAX_DURATION",
     "A video's length"},
    {"max_views", count(limits.views), "INFER_MAX_VIEWS",
     "Runs of the model for one verdict"},
    {"max_decode_time", seconds(limits.decode_time, 0.001), "INFER_MAX_DECODE_TIME",
     "A confined decoder's processor time, and 4 more for each second of video"},
    {"decoders", one_of(limits.decoders), "INFER_DECODERS",
     "Where codecs run; a confined one's crash is only the picture's error"},
  });
}

Table preprocessing(ClassifierOptions& options) {
  Preprocessing& steps = options.preprocessing;
  return headed("Preprocessing, in place of the model's own", {
    {"preset", text(options.preset, "NAME"), "", "One of " + preset_names()},
    {"size", sides(steps.size), "", "What the model sees, if its input leaves that free"},
    {"resize", sides(steps.resize), "", "The size before the centre crop"},
    {"crop_fraction", number(steps.crop_fraction), "", "Or the crop's share of that size"},
    {"fit", one_of(steps.fit), "", "Crop, distort, letterbox, pad first, or keep its shape"},
    {"longest_side", count(steps.longest_side, 1, 65536), "", "The most that scale gives"},
    {"fill", triple(steps.fill), "", "The padding's red, green and blue, from 0 to 255"},
    {"filter", one_of(steps.filter), "", "Pillow's, or bilinear without antialiasing"},
    {"crop_rounding", one_of(steps.crop_rounding), "", "Of the crop's offset"},
    {"channels", one_of(steps.channels), "", "Their order"},
    {"scale", number(steps.scale), "", "The input is (pixel * scale - mean) / std"},
    {"mean", triple(steps.mean), "", "For all channels, or for each"},
    {"std", triple(steps.deviation), "", "For all channels, or for each"},
  });
}

Table policy(Policy& policy) {
  return headed("Policy, in place of the default for the model's labels", {
    {"policy", path(policy.file, "FILE").never_empty(), "INFER_POLICY",
     "Rules, as JSON; the other flags override it"},
    {"unsafe", texts(policy.unsafe, "LABEL[,LABEL...]", ','), "INFER_UNSAFE",
     "One rule for these labels, in place of all others"},
    {"review", number(policy.review, 0, 1).defaulting_to(number_text(Policy::default_review)),
     "INFER_REVIEW", "Moves this threshold in every rule that can block"},
    {"block", number(policy.block, 0, 1).defaulting_to(number_text(Policy::default_block)),
     "INFER_BLOCK", "Block at this score; a higher review threshold is lowered to match"},
    {"on_error", one_of(policy.on_error, Verdict::review)
                     .defaulting_to(std::string(name_of(Policy::default_on_error))),
     "INFER_ON_ERROR", "For what cannot be scored"},
    {"frames", count(policy.frames, 0, 1'000'000).defaulting_to(number_text(Policy::default_frames)),
     "INFER_FRAMES", "Judge only so many frames, evenly spaced; 0 is all"},
    {"turns", toggle(policy.turns), "INFER_TURNS", "Judge each view turned too, in four times the runs"},
  });
}

Table lists(Policy& policy) {
  return headed("Lists", {
    {"block_list", path(policy.block_list, "FILE").never_empty(), "INFER_BLOCK_LIST",
     "SHA-256 and PDQ hashes of what is blocked, with its copies"},
    {"allow_list", path(policy.allow_list, "FILE").never_empty(), "INFER_ALLOW_LIST",
     "SHA-256 hashes of the files that are allowed"},
  });
}

Table model_settings(std::vector<std::string>& settings) {
  return {
    {"set", texts(settings, "NAME.KEY=VALUE"), "",
     "An option for one of several models, such as small.preset=timm; repeatable"},
  };
}
// clang-format on

Table of_model(Options& options) {
  return running(options) + gpu(options) + model_limits(options.limits) + embedding(options);
}

Table of_classifier(ClassifierOptions& options) {
  return classifying(options) + outputs(options) + picture_limits(options.limits) +
         preprocessing(options);
}

ClassifierOptions options_for_model(std::string_view name, std::span<const std::string> names,
                                    ClassifierOptions shared,
                                    std::span<const std::string> settings) {
  shared.own_values_first = shared.own_scores_first = names.size() > 1;
  Table table = outputs(shared) + preprocessing(shared) + classifying(shared);
  std::erase_if(table, [](const Option& row) { return row.name == "top"; });
  for (const std::string& setting : settings) {
    const std::size_t equals = setting.find('=');
    const std::size_t dot = setting.rfind('.', equals);
    if (dot >= equals || std::ranges::count(names, setting.substr(0, dot)) == 0) {
      fail(ErrorCode::bad_argument, "--set {}: give NAME.KEY=VALUE, where NAME is one of '{}'",
           setting, fmt::join(names, "', '"));
    }
    if (setting.substr(0, dot) != name) continue;
    std::string key = setting.substr(dot + 1, equals - dot - 1);
    std::ranges::replace(key, '-', '_');
    constexpr std::string_view of_values[] = {"preset", "channels", "scale", "mean", "std"};
    if (std::ranges::count(of_values, key) > 0 && shared.own_values_first) {
      drop_values(shared);
      shared.own_values_first = false;
    }
    if (key == "scores") shared.own_scores_first = false;
    options::apply(table, key + setting.substr(std::min(equals, setting.size())));
  }
  return shared;
}

}  // namespace infer::options
