#include "arguments.h"

#include "frontend/terminal.h"
#include "options/table.h"

namespace infer::cli {

using namespace options;

hub::Listener Arguments::listener() const {
  return quiet ? hub::Listener{} : hub::Listener{print_notice, print_download};
}

ClassifierOptions Arguments::options_for(const NamedModel& named) const {
  std::vector<std::string> names(models.size());
  std::ranges::transform(models, names.begin(), &NamedModel::name);
  return options_for_model(named.name, names, classifier, settings);
}

// clang-format off
Table overwrite_flag(Arguments& arguments) {
  return {{"overwrite", toggle(arguments.overwrite), "",
           "Replace files that exist, unless the command reads them"}};
}

Table csv_flag(Arguments& arguments) {
  return {{"csv", toggle(arguments.csv), "", "Print results as CSV"}};
}

Table waiting_flag(Arguments& arguments) {
  return headed("GPU", {
    {"wait_for_gpu", toggle(arguments.wait_for_gpu), "INFER_WAIT_FOR_GPU",
     "With --device auto, wait for the GPU to start instead of beginning on the CPU"},
  });
}

Table output_flag(Arguments& arguments) {
  return {{"output_dir", text(arguments.output_dir, "DIR").never_empty(), "",
           "Write each mask or picture to this folder, as NAME.png"}};
}

Table draw_flag(Arguments& arguments) {
  return {{"draw", text(arguments.draw_dir, "DIR").never_empty(), "",
           "Write copies of the pictures to this folder, with the boxes drawn"}};
}

Table censor_flag(Arguments& arguments) {
  return {{"censor", text(arguments.censor_dir, "DIR").never_empty(), "",
           "Write copies of the pictures to this folder, with the flagged regions blurred"}};
}

Table models_flag(Arguments& arguments) {
  return {{"model", texts(arguments.other_models, "[NAME=]MODEL"), "",
           "One more model for the policy's rules; repeatable"},
          model_settings(arguments.settings).front()};
}

Table audit_flags(Arguments& arguments) {
  const auto add = [&](std::size_t i) { arguments.only.insert(static_cast<Verdict>(i)); };
  Value verdicts{Value::Type::texts, "VERDICT[,VERDICT]", choice(add, names(Verdict{})).set, "", ','};
  return {
    {"files_from", text(arguments.files_from, "FILE").never_empty(), "",
     "More inputs, one a line or with a NUL after each; - is standard input"},
    {"only", std::move(verdicts), "", "Print and copy only the pictures with these verdicts"},
    {"fail_on", one_of(arguments.fail_on, Verdict::review), "",
     "Exit with status 5 if any picture gets this verdict or a worse one"},
  };
}

Table evaluate_flags(Arguments& arguments) {
  Arguments::Evaluation& own = arguments.evaluation;
  return {
    {"good", texts(own.good, "DIR"), "", "Pictures that should be allowed; repeatable"},
    {"bad", texts(own.bad, "DIR"), "", "Pictures that should not; repeatable"},
    {"recall", number(own.recall, 0, 1), "", "Find the policy that flags this share of the bad"},
    {"false_alarms", number(own.false_alarms, 0, 1), "", "Or that flags at most this share of the good"},
    {"block_recall", number(own.block_recall, 0, 1), "", "Find the policy that blocks this share of the bad"},
    {"false_blocks", number(own.false_blocks, 0, 1), "", "Or that blocks at most this share of the good"},
    {"output", text(arguments.output, "FILE").never_empty(), "", "Write that policy there", false, 'o'},
    {"report", text(own.report, "FILE").never_empty(), "", "Write a web page"},
    {"save", text(own.save, "FILE").never_empty(), "", "Store the results, to give in place of MODEL"},
    {"against", text(own.against, "FILE").never_empty(), "",
     "Compare with another policy or other stored results, and list the verdicts that differ"},
  };
}

Table run_flags(Arguments& arguments) {
  return {
    {"output_dir", text(arguments.output_dir, "DIR"), "",
     "The folder for the outputs; it is created if it is missing", true},
    {"extra_output", texts(arguments.options.extra_outputs, "NAME"), "",
     "Write this tensor of the graph too; repeatable"},
  };
}

Table batch_flag(Arguments& arguments) {
  return {
    {"batch", count(arguments.batch, 1, 1'000'000).defaulting_to(""), "",
     "The batch size, for each input whose first dimension is free"},
  };
}

Table shape_flag(Arguments& arguments) {
  return {
    {"shape", texts(arguments.shapes, "[NAME=]DIMS"), "",
     "One input's shape, such as 1x3x320x320, whatever the model declares; repeatable"},
  };
}

Table inspect_flags(Arguments& arguments) {
  return {
    {"save_input", text(arguments.saved_input, "FILE"), "",
     "Write what the network sees of IMAGE: .png, or the tensor as .npy"},
    {"gpu_profile", text(arguments.gpu_profile, "FILE"), "",
     "Plan for the GPU in a cuDNN device profile; needs no GPU"},
  };
}

Table bench_flags(Arguments& arguments) {
  return {
    {"runs", count(arguments.runs, 1, 1'000'000), "", "The number of timed runs"},
    {"profile", toggle(arguments.profile), "", "Time each step too, in separate runs"},
    {"trace", text(arguments.trace, "FILE"), "", "Write the steps' times as a Chrome trace"},
  };
}

Table quantize_flags(Arguments& arguments) {
  return {
    {"output", text(arguments.output, "FILE"), "", "The ONNX file to write", true, 'o'},
    {"calibration_pictures", count(arguments.calibration_pictures, 6, 1'000'000), "",
     "The most pictures to calibrate on"},
    {"max_drift", number(arguments.max_drift, 0, 1), "",
     "Keep sensitive layers in float until the scores drift by no more than this"},
  };
}
// clang-format on

}  // namespace infer::cli
