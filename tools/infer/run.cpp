// infer run MODEL INPUT... --output-dir DIR
#include <fmt/core.h>

#include <filesystem>

#include "arguments.h"
#include "input_shapes.h"
#include "report.h"

namespace infer::cli {

Status run_command(const Arguments& arguments) {
  const Model model = Model::load(arguments.model, arguments.options);
  std::vector<Tensor> inputs;
  for (const std::string& file : assign_to_inputs(arguments.inputs, model.inputs())) {
    if (file.empty()) {
      throw Error(ErrorCode::bad_argument, fmt::format("no file is given for input '{}'",
                                                       model.inputs()[inputs.size()].name));
    }
    inputs.push_back(Tensor::load(file));
  }
  Session session(model);
  const std::vector<Tensor> outputs = session.run(inputs);

  const std::filesystem::path folder = arguments.output_dir;
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) {
    throw Error(ErrorCode::io_error,
                fmt::format("{}: cannot create the folder: {}", folder.string(), error.message()));
  }
  Json written = Json::array();
  std::vector<std::vector<std::string>> rows;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const std::string file = (folder / fmt::format("output_{}.npy", i)).string();
    const std::string& name = model.outputs()[i].name;
    const std::string type(to_string(outputs[i].type()));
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
