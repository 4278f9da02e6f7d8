// infer run MODEL INPUT... --output-dir DIR
#include <fmt/core.h>

#include <filesystem>

#include "arguments.h"
#include "base/error.h"
#include "base/os/signals.h"
#include "file_kind.h"
#include "input_shapes.h"
#include "outputs.h"
#include "report.h"

namespace infer::cli {
namespace {

Tensor read_input(const std::string& file, const Model& model, std::size_t input,
                  const ClassifierOptions& options) {
  const std::filesystem::path extension = std::filesystem::path(file).extension();
  const bool is_picture = extension != ".npy" && extension != ".pb" &&
                          std::filesystem::is_regular_file(file) &&
                          kind_by_content(file) == FileKind::picture;
  if (!is_picture) return Tensor::load(file);
  PictureReader picture = PictureReader::open(file, options.limits);
  return about(file, [&] { return prepare_input(model, input, picture, options); });
}

}  // namespace

Status run_command(const Arguments& arguments) {
  const Model model = arguments.located().load(with_shapes(arguments));
  std::vector<Tensor> inputs;
  for (const std::string& file : assign_to_inputs(arguments.inputs, model.inputs())) {
    if (file.empty()) {
      throw Error(ErrorCode::bad_argument, fmt::format("no file is given for input '{}'",
                                                       model.inputs()[inputs.size()].name));
    }
    inputs.push_back(read_input(file, model, inputs.size(), arguments.classifier));
  }
  const std::filesystem::path folder = arguments.output_dir;
  const auto file_for = [&](std::size_t output) {
    return (folder / fmt::format("output_{}.npy", output)).string();
  };
  const Outputs rule(arguments, {&model, 1});
  for (std::size_t i = 0; i < model.outputs().size(); ++i)
    rule.spare_inputs("--output-dir", file_for(i));

  Session session(model);
  const std::vector<Tensor> outputs = session.run(inputs);
  make_folder(folder);
  Json written = Json::array();
  std::vector<std::vector<std::string>> rows;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const std::string file = file_for(i);
    const std::string& name = model.outputs()[i].name;
    const std::string type(to_string(outputs[i].type()));
    const DeferSignals no_draft_is_left;
    outputs[i].save(file);
    written.push({{"name", name}, {"type", type}, {"shape", outputs[i].shape()}, {"file", file}});
    rows.push_back({file, name, type, shape_text(outputs[i].shape()),
                    fmt::format("({})", session.placement().device)});
  }
  if (arguments.json) {
    Json json = Json::object();
    add_placement(json, session.placement());
    json.add({{"outputs", written}});
    print_json(json);
  } else {
    print_table(rows, "<<<<<", false);
  }
  return Status::done;
}

}  // namespace infer::cli
