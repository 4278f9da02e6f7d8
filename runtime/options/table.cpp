#include "options/table.h"

#include <fmt/format.h>

#include "base/error.h"
#include "options/presets.h"

namespace infer::options {

/// As in PATH. On Windows a colon belongs to the drive's name.
constexpr char between_folders = std::filesystem::path::preferred_separator == '/' ? ':' : ';';

// clang-format off
Table running(Options& options) {
  return {
    {"device", text(options.device, "auto|cpu|cuda|cuda:N"), "INFER_DEVICE",
     "Where to run; only auto falls back to the CPU"},
    {"threads", count(options.threads), "INFER_THREADS",
     "Threads to use; 0 is one for each core that this process may use"},
    {"kernels", one_of(options.kernels), "INFER_KERNELS",
     "Tuned CPU kernels, or the general Eigen path only"},
    {"precision", one_of(options.precision), "INFER_PRECISION",
     "The arithmetic; auto is fp32 for tensors, and about 11 bits for pictures"},
  };
}

Table gpu(Options& options) {
  return headed("GPU", {
    {"workspace_limit", bytes(options.workspace_limit), "INFER_WORKSPACE_LIMIT",
     "The most scratch memory for cuDNN and cuBLAS in one plan"},
    {"gpu_memory_limit", bytes(options.gpu_memory_limit), "INFER_GPU_MEMORY_LIMIT",
     "The most GPU memory for one model: weights, tensors and scratch"},
    {"gpu_timeout", seconds(options.gpu_timeout, 0.001), "INFER_GPU_TIMEOUT",
     "Silence of the GPU or its libraries that counts as a hang"},
    {"plan_cache_limit", bytes(options.plan_cache_limit), "INFER_PLAN_CACHE_LIMIT",
     "The memory for the CPU's plans for recent input shapes"},
    {"cache_dir", path(options.cache_dir, "DIR"), "INFER_CACHE_DIR",
     "Where to cache GPU algorithm choices; by default, infer in the XDG cache folder"},
    {"cache_limit", bytes(options.cache_limit), "INFER_CACHE_LIMIT",
     "The most disk space for that cache"},
    {"cuda_path", paths(options.cuda_path, "DIR[:DIR...]", between_folders), "INFER_CUDA_PATH",
     "Look here first for cuDNN and cuBLAS"},
  });
}

Table model_limits(ModelLimits& limits) {
  return headed("Limits", {
    {"max_model_size", bytes(limits.file_bytes), "INFER_MAX_MODEL_SIZE",
     "The size of the model's file and its external data together"},
    {"max_tensor_size", bytes(limits.tensor_bytes), "INFER_MAX_TENSOR_SIZE",
     "The size of any one tensor, or of a convolution's or pool's padded input"},
    {"max_nodes", count(limits.nodes), "INFER_MAX_NODES",
     "Nodes in the graph, after its functions are inlined"},
    {"max_nesting", count(limits.nesting), "INFER_MAX_NESTING",
     "Functions and branches within one another"},
    {"max_loop_iterations", count(limits.loop_iterations), "INFER_MAX_LOOP_ITERATIONS",
     "The iterations of all loops in one run"},
    {"max_folding_memory", bytes(limits.folding_bytes), "INFER_MAX_FOLDING_MEMORY",
     "The memory that constant folding holds at once"},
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
     "Convert colours to sRGB by the picture's profile, as moderating always does"},
  };
}

Table outputs(ClassifierOptions& options) {
  return headed("Outputs, in place of what is detected from the model", {
    {"task", one_of(options.task), "", "The kind of answer that the model gives"},
    {"output_name", text(options.output_name, "NAME"), "",
     "The model's output that holds the answer"},
    {"scores", one_of(options.scores), "",
     "The function that turns the output into scores; final means none"},
    {"min_score", number(options.min_score, 0, 1), "",
     "Leave out classes and boxes with a lower score"},
    {"overlap", number(options.overlap, 0, 1), "",
     "Drop a box whose intersection over union with a better box is more than this"},
  });
}

Table embedding(Options& options) {
  return {
    {.name = "embedding", .value = text(options.embedding, "[TENSOR]"), .variable = "",
     .help = "Add this tensor to each answer; auto or no name is the vector before the classifier",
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
     "The size of a picture's or a video's file"},
    {"max_duration", seconds(limits.duration, 0.001), "INFER_MAX_DURATION",
     "A video's length"},
    {"max_views", count(limits.views), "INFER_MAX_VIEWS",
     "Runs of the model for one verdict"},
    {"max_decode_time", seconds(limits.decode_time, 0.001), "INFER_MAX_DECODE_TIME",
     "A confined decoder's CPU time; a video gets 4 more seconds for each second of its length"},
    {"decoders", one_of(limits.decoders), "INFER_DECODERS",
     "Where codecs run; confined is a sandboxed process, whose crash fails only that picture"},
  });
}

Table preprocessing(ClassifierOptions& options) {
  Preprocessing& steps = options.preprocessing;
  return headed("Preprocessing, in place of the model's own", {
    {"preset", text(options.preset, "NAME"), "", "One of " + preset_names()},
    {"size", sides(steps.size), "", "The size of the model's input, if the model does not fix it"},
    {"resize", sides(steps.resize), "", "The size to resize to, before the centre crop"},
    {"crop_fraction", number(steps.crop_fraction), "",
     "The crop's share of the resized picture, in place of --resize"},
    {"fit", one_of(steps.fit), "",
     "How to fit the picture: crop it, distort it, letterbox it, pad it first, or keep its shape"},
    {"longest_side", count(steps.longest_side, 1, 65536), "",
     "With --fit scale, the limit on the longer side"},
    {"fill", triple(steps.fill), "", "The padding's red, green and blue, from 0 to 255"},
    {"filter", one_of(steps.filter), "",
     "The resize filter: one of Pillow's, or (the last three) bilinear without antialiasing"},
    {"crop_rounding", one_of(steps.crop_rounding), "", "How to round the crop's offset"},
    {"channels", one_of(steps.channels), "", "The order of the colour channels"},
    {"scale", number(steps.scale), "", "The input is (pixel * scale - mean) / std"},
    {"mean", triple(steps.mean), "", "The mean to subtract: one for all channels, or one for each"},
    {"std", triple(steps.deviation), "",
     "The deviation to divide by: one for all channels, or one for each"},
  });
}

Table policy(Policy& policy) {
  return headed("Policy, in place of the default for the model's labels", {
    {"policy", path(policy.file, "FILE").never_empty(), "INFER_POLICY",
     "A JSON file of rules; the other policy flags override it"},
    {"unsafe", texts(policy.unsafe, "LABEL[,LABEL...]", ','), "INFER_UNSAFE",
     "Replace all rules with one rule for these labels"},
    {"review", number(policy.review, 0, 1).defaulting_to(number_text(Policy::default_review)),
     "INFER_REVIEW", "Review at this score, in every rule that can block"},
    {"block", number(policy.block, 0, 1).defaulting_to(number_text(Policy::default_block)),
     "INFER_BLOCK", "Block at this score; a higher review threshold is lowered to match"},
    {"on_error", one_of(policy.on_error, Verdict::review)
                     .defaulting_to(std::string(name_of(Policy::default_on_error))),
     "INFER_ON_ERROR", "The verdict for a picture that cannot be scored"},
    {"frames", count(policy.frames, 0, 1'000'000).defaulting_to(number_text(Policy::default_frames)),
     "INFER_FRAMES", "Judge only this many frames, evenly spaced; 0 is all"},
    {"turns", toggle(policy.turns), "INFER_TURNS",
     "Also judge each view rotated by 90, 180 and 270 degrees; takes four times the runs"},
  });
}

Table lists(Policy& policy) {
  return headed("Lists", {
    {"block_list", path(policy.block_list, "FILE").never_empty(), "INFER_BLOCK_LIST",
     "SHA-256 and PDQ hashes to block; a PDQ hash also matches copies of its picture"},
    {"allow_list", path(policy.allow_list, "FILE").never_empty(), "INFER_ALLOW_LIST",
     "SHA-256 hashes of files to allow"},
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
