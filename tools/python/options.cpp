#include "options.h"

#include <fmt/format.h>

#include <algorithm>

#include "frontend/model_name.h"

namespace infer::python {
namespace {

using options::Option;
using Type = options::Value::Type;
using Texts = std::vector<std::string>;

template <typename T>
T cast(std::string_view name, nb::handle value) {
  T result{};
  if (nb::try_cast(value, result)) return result;
  throw nb::type_error(fmt::format("{} cannot be {}", name, nb::repr(value).c_str()).c_str());
}

/// One number stands for all.
template <typename T, std::size_t count>
std::string joined(std::string_view name, nb::handle value, std::string_view separator) {
  if (PySequence_Check(value.ptr()) == 0) return fmt::to_string(cast<T>(name, value));
  return fmt::format("{}", fmt::join(cast<std::array<T, count>>(name, value), separator));
}

/// The value as a flag would spell it, or each item of a list.
Texts texts_of(const Option& option, nb::handle value) {
  using Path = std::filesystem::path;
  const std::string_view name = option.name;
  switch (option.value.type) {
    case Type::toggle: return {fmt::to_string(cast<bool>(name, value))};
    case Type::integer: {
      std::uint64_t large = 0;
      return {nb::try_cast(value, large) ? fmt::to_string(large)
                                         : fmt::to_string(cast<std::int64_t>(name, value))};
    }
    case Type::real: return {fmt::to_string(cast<double>(name, value))};
    case Type::text:
    case Type::choice: return {cast<std::string>(name, value)};
    case Type::texts: return cast<Texts>(name, value);
    case Type::sides: return {joined<int, 2>(name, value, "x")};
    case Type::triple: return {joined<double, 3>(name, value, ",")};
    case Type::path: {
      const auto path = cast<Path>(name, value);
      return path.empty() ? Texts{} : Texts{path.string()};
    }
    case Type::paths: break;
  }
  Texts texts;
  std::ranges::transform(cast<std::vector<Path>>(name, value), std::back_inserter(texts),
                         [](const Path& path) { return path.string(); });
  return texts;
}

nb::object flag_type(Type type) {
  return nb::module_::import_("builtins")
      .attr(type == Type::toggle                         ? "bool"
            : type == Type::integer                      ? "int"
            : type == Type::real                         ? "float"
            : type == Type::texts || type == Type::paths ? "list"
                                                         : "str");
}

nb::list bulk_flags() {
  Policy policy;
  ClassifierOptions classifier;
  Options loading;
  std::vector<std::string> settings;
  options::Table chosen = options::preprocessing(classifier) + options::outputs(classifier) +
                          options::of_model(loading);
  std::erase_if(chosen, [](const Option& row) {
    constexpr std::string_view wanted[] = {"preset", "scores", "precision", "cuda_path"};
    return std::ranges::count(wanted, row.name) == 0;
  });
  nb::list flags;
  for (const Option& row : options::policy(policy) + options::lists(policy) +
                               options::classifying(classifier) + chosen +
                               options::model_settings(settings)) {
    flags.append(nb::make_tuple(
        row.flag(), flag_type(row.value.type), row.value.placeholder,
        std::string(row.value.separator != '\0' ? 1 : 0, row.value.separator), row.explained()));
  }
  return flags;
}

}  // namespace

void set_keywords(const options::Table& table, const nb::dict& keywords) {
  for (const auto& [key, value] : keywords) {
    const auto option = std::ranges::find(table, nb::cast<std::string_view>(key), &Option::name);
    if (option == table.end()) {
      const nb::str name = nb::repr(key);
      throw nb::type_error(fmt::format("unexpected keyword argument {}", name.c_str()).c_str());
    }
    if (value.is_none()) continue;
    for (const std::string& text : texts_of(*option, value)) {
      option->naming_errors([&] { option->value.set(text); });
    }
  }
}

Options model_options(const nb::kwargs& keywords) {
  Options loading{.log = hold_message};
  loading.pool = cast<std::optional<ThreadPool>>("pool", keywords.attr("pop")("pool", nb::none()));
  const Option extra{"extra_outputs", options::texts(loading.extra_outputs, ""), "", ""};
  set_keywords(options::of_model(loading) + options::Table{extra}, keywords);
  return loading;
}

void bind_options(nb::module_& module) {
  module.def("name_model", [](const std::filesystem::path& argument) {
    const auto [name, file] = cli::name_model(argument.string());
    return nb::make_tuple(name, nb::steal(PyUnicode_DecodeFSDefault(file.c_str())));
  });
  module.def("bulk_flags", bulk_flags,
             "Each has a name, a type, a placeholder, the separator of a list, and its help.");
}

}  // namespace infer::python
