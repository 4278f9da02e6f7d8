#include "input_shapes.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

namespace infer::cli {
namespace {

Shape parse_shape(const std::string& text) {
  Shape shape;
  const char* const end = text.data() + text.size();
  for (const char* next = text.data(); next <= end; ++next) {
    const auto parsed = std::from_chars(next, end, shape.emplace_back());
    next = parsed.ptr;
    if (parsed.ec != std::errc{} || shape.back() < 0 ||
        (next != end && *next != 'x' && *next != ',')) {
      throw Error(ErrorCode::bad_argument,
                  fmt::format("--shape: {} is not a shape such as 1x3x224x224", text));
    }
  }
  return shape;
}

Shape own_shape(const TensorInfo& input, const Arguments& arguments, const Model& model) {
  Shape shape = input.shape;
  if (!shape.empty() && shape[0] < 0) shape[0] = 1;
  if (!input.has_shape || std::ranges::count(shape, -1) > 0) {
    try {
      shape = Predictor(model, arguments.classifier).setup().input_shape;
    } catch (const Error&) {
      throw Error(
          ErrorCode::bad_argument,
          fmt::format("input '{}' has free dimensions; give them with --shape", input.name));
    }
  }
  return shape;
}

}  // namespace

std::vector<std::string> assign_to_inputs(const std::vector<std::string>& arguments,
                                          const std::vector<TensorInfo>& inputs) {
  std::vector<std::string> values(inputs.size());
  std::vector<std::string> unnamed;
  for (const std::string& argument : arguments) {
    const auto input = std::ranges::find_if(
        inputs, [&](const TensorInfo& info) { return argument.starts_with(info.name + "="); });
    if (input == inputs.end()) {
      unnamed.push_back(argument);
      continue;
    }
    std::string& value = values[input - inputs.begin()];
    if (!value.empty()) {
      throw Error(ErrorCode::bad_argument, fmt::format("input '{}' is given twice", input->name));
    }
    value = argument.substr(input->name.size() + 1);
  }

  std::string names;
  for (const TensorInfo& input : inputs) names += (names.empty() ? "'" : ", '") + input.name + "'";
  for (const std::string& argument : unnamed) {
    const auto free = std::ranges::find(values, "");
    std::error_code error;
    const bool misnamed =
        argument.find('=') != std::string::npos && !std::filesystem::exists(argument, error);
    if (free == values.end() || misnamed) {
      throw Error(ErrorCode::bad_argument, fmt::format("{} matches no input; the model takes {}",
                                                       argument, inputs.empty() ? "none" : names));
    }
    *free = argument;
  }
  return values;
}

Options with_shapes(const Arguments& arguments) {
  Options options = arguments.options;
  if (arguments.shapes.empty()) return options;
  for (const std::string& text :
       assign_to_inputs(arguments.shapes, arguments.located().inspect(options.limits).inputs)) {
    Shape& shape = options.input_shapes.emplace_back(text.empty() ? Shape{} : parse_shape(text));
    if (arguments.batch > 0 && !shape.empty()) shape[0] = arguments.batch;
  }
  return options;
}

std::vector<Shape> choose_shapes(const Arguments& arguments, const Model& model) {
  std::vector<Shape> shapes;
  for (const TensorInfo& input : model.inputs()) {
    Shape shape = own_shape(input, arguments, model);
    if (arguments.batch > 0 && !shape.empty()) shape[0] = arguments.batch;
    shapes.push_back(std::move(shape));
  }
  return shapes;
}

}  // namespace infer::cli
