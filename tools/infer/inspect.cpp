// infer inspect MODEL [IMAGE --save-input FILE]
#include <fmt/core.h>

#include <optional>

#include "arguments.h"
#include "frontend/terminal.h"
#include "input_shapes.h"
#include "options/names.h"
#include "outputs.h"
#include "report.h"

namespace infer::cli {
namespace {

using Rows = std::vector<std::vector<std::string>>;

/// As much as can be said of a model. A part that is missing has a note that says why.
struct Findings {
  Inspection file;
  std::optional<Predictor::Setup> setup{};
  std::string setup_note{};
  std::optional<Plan> plan{};
  std::string plan_note{};
  std::vector<Shape> shapes{};
  Placement placement{};
  Status status = Status::done;
};

void save_input(const Model& model, const Predictor& predictor, const Arguments& arguments) {
  const std::filesystem::path path = arguments.saved_input;
  if (path.extension() != ".png" && path.extension() != ".npy") {
    throw Error(ErrorCode::bad_argument, "--save-input: the name must end in .png or .npy");
  }
  constexpr auto flag = "--save-input";
  Outputs outputs(arguments, {&model, 1});
  outputs.reserve(flag, path.string(), [](const std::string& /*file*/) { return true; });
  PictureReader picture = PictureReader::open(arguments.picture, predictor.setup().limits);
  const Tensor input = predictor.prepare(picture);
  outputs.write(flag, path,
                path.extension() == ".npy" ? input.to_npy() : to_png(predictor.as_picture(input)));
}

Findings examine(const Arguments& arguments) {
  Findings findings{arguments.located().inspect(arguments.options.limits)};
  if (!findings.file.unsupported.empty()) {
    findings.status = Status::cannot_run;
    return findings;
  }
  Options options = with_shapes(arguments);
  options.log = [&](LogLevel level, std::string_view message) {
    // Skip a predictor's notices about the model's files, since the report has the same facts.
    const bool is_repeated =
        level == LogLevel::notice && message.starts_with(arguments.located().file.string());
    if (arguments.verbose || !is_repeated) arguments.options.log(level, message);
  };
  options.pictures_only = true;
  const bool for_profile = !arguments.gpu_profile.empty();
  if (for_profile) options.device = "cpu";
  Model model = arguments.located().load(options);
  const bool saves = !arguments.picture.empty();
  try {
    const Predictor predictor(model, arguments.classifier);
    findings.setup = predictor.setup();
    if (saves) save_input(model, predictor, arguments);
  } catch (const Error& error) {
    if (saves || error.code() == ErrorCode::device_unavailable) throw;
    findings.setup_note = error.what();
    // A model that takes no pictures is not an error, but unusable labels or preprocessing are.
    if (error.code() != ErrorCode::unsupported_model && error.code() != ErrorCode::bad_input) {
      findings.status = Status::cannot_run;
    }
  }
  if (!findings.setup && options.precision == Precision::automatic) {
    options.pictures_only = false;  // Show the plan for tensors instead.
    model = arguments.located().load(options);
  }
  try {
    findings.shapes = choose_shapes(arguments, model);
  } catch (const Error& error) {
    if (!arguments.shapes.empty()) throw;
    findings.plan_note = error.what();
    return findings;
  }
  findings.plan = for_profile ? plan(model, findings.shapes, arguments.gpu_profile)
                              : plan(model, findings.shapes);
  findings.placement = for_profile ? Placement{"cuda"} : model.placement();
  return findings;
}

Json tensors_json(const std::vector<TensorInfo>& tensors) {
  Json list = Json::array();
  for (const TensorInfo& tensor : tensors) {
    list.push({{"name", tensor.name},
               {"type", to_string(tensor.type)},
               {"shape", tensor.has_shape ? Json(tensor.shape) : Json()}});
  }
  return list;
}

Json stages_json(const Plan& plan) {
  Json list = Json::array();
  for (const Plan::Stage& stage : plan.stages) {
    list.push({{"device", stage.device},
               {"reason", stage.reason},
               {"steps", stage.steps},
               {"nodes", stage.nodes}});
  }
  return list;
}

void print_as_json(const Findings& findings) {
  Json unsupported = Json::array();
  for (const auto& node : findings.file.unsupported) {
    unsupported.push({{"name", node.name}, {"op", node.op}, {"reason", node.reason}});
  }
  Json json{{"opset", findings.file.opset},
            {"producer", findings.file.producer},
            {"inputs", tensors_json(findings.file.inputs)},
            {"outputs", tensors_json(findings.file.outputs)},
            {"unsupported", unsupported}};
  if (const auto& setup = findings.setup) {
    json.add({{"classifier",
               {{"preprocessing", setup->summary},
                {"preprocessing_source", setup->preprocessing_source},
                {"task", options::name_of(setup->task)},
                {"output_name", setup->output_name},
                {"output", setup->output_summary},
                {"labels", setup->labels},
                {"labels_source", setup->labels_source}}}});
  }
  if (const auto& plan = findings.plan) {
    add_placement(json, findings.placement);
    json.add({{"plan",
               {{"input_shapes", findings.shapes},
                {"output_shapes", plan->output_shapes},
                {"arena_bytes", plan->arena_bytes},
                {"peak_live_bytes", plan->peak_live_bytes},
                {"longest_chain", plan->longest_chain},
                {"weight_bytes", plan->weight_bytes},
                {"workspace_bytes", plan->workspace_bytes},
                {"stages", stages_json(*plan)},
                {"steps", steps_json(*plan, false)}}}});
  }
  if (!findings.setup_note.empty()) json.add({{"classifier_error", findings.setup_note}});
  if (!findings.plan_note.empty()) json.add({{"plan_error", findings.plan_note}});
  print_json(json);
}

void print_heading(std::string_view title) { fmt::print("\n{}\n", styled(title, Style::bold)); }

void print_section(std::string_view title, const Rows& rows) {
  if (rows.empty()) return;
  print_heading(title);
  print_table(rows, "<<<", false);
}

Rows tensor_rows(const std::vector<TensorInfo>& tensors) {
  Rows rows;
  for (const TensorInfo& tensor : tensors) {
    rows.push_back({tensor.name, std::string(to_string(tensor.type)),
                    tensor.has_shape ? shape_text(tensor.shape) : "any shape"});
  }
  return rows;
}

void print_plan(const Findings& findings, const Plan& plan) {
  std::string shapes;
  for (const Shape& shape : findings.shapes) shapes.append(" ").append(shape_text(shape));
  print_heading(fmt::format("Steps on {}{}{}", findings.placement.device,
                            shapes.empty() ? "" : " for", shapes));
  print_steps(plan, false);
  Rows stages;
  for (const Plan::Stage& stage : plan.stages) {
    const std::size_t count = stage.steps + stage.nodes;
    stages.push_back(
        {stage.device,
         fmt::format("{} {}{}", count, stage.nodes > 0 ? "node" : "step", count == 1 ? "" : "s"),
         stage.reason});
  }
  print_section("Stages", stages);
  const bool on_gpu = findings.placement.device != "cpu";
  if (on_gpu) {
    print_section("Launches", {{"in all", std::to_string(plan.steps.size())},
                               {"longest chain", std::to_string(plan.longest_chain)}});
  }
  Rows memory{{"weights", bytes_text(plan.weight_bytes), "shared by all sessions"},
              {"arena", bytes_text(plan.arena_bytes),
               on_gpu ? "shared by all sessions" : "for each session"},
              {"peak of live bytes", bytes_text(plan.peak_live_bytes), "the arena's lower bound"}};
  if (on_gpu)
    memory.push_back({"workspace", bytes_text(plan.workspace_bytes), "shared by all steps"});
  print_section("Memory", memory);
  if (!findings.placement.reason.empty())
    print_section("Not on a GPU", {{findings.placement.reason}});
}

void print_as_text(const std::string& model, const Findings& findings) {
  const Inspection& file = findings.file;
  fmt::print("{}  {}\n", styled(printable(model), Style::bold),
             styled(fmt::format("(opset {}{}{})", file.opset, file.producer.empty() ? "" : ", ",
                                printable(file.producer)),
                    Style::dim));
  print_section("Inputs", tensor_rows(file.inputs));
  print_section("Outputs", tensor_rows(file.outputs));
  Rows unsupported;
  for (const auto& node : file.unsupported)
    unsupported.push_back({node.op, node.name, node.reason});
  print_section("Unsupported nodes", unsupported);

  if (const auto& setup = findings.setup) {
    print_section("Preprocessing", {{setup->summary}, {"from " + setup->preprocessing_source}});
    print_section("Answer",
                  {{fmt::format("'{}' is {}", setup->output_name, setup->output_summary)}});
    if (!setup->labels.empty())
      print_section(
          "Labels",
          {{fmt::format("{} classes, from {}", setup->labels.size(), setup->labels_source)}});
  }
  if (!findings.setup_note.empty()) print_section("Takes no pictures", {{findings.setup_note}});
  if (findings.plan) print_plan(findings, *findings.plan);
  if (!findings.plan_note.empty()) print_section("Steps", {{findings.plan_note}});
}

}  // namespace

Status inspect_command(const Arguments& arguments) {
  const Findings findings = examine(arguments);
  if (arguments.json) {
    print_as_json(findings);
  } else {
    print_as_text(arguments.model, findings);
  }
  return findings.status;
}

}  // namespace infer::cli
