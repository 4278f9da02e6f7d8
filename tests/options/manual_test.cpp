// The manual's tables of flags and Python's stub are made from the tables of options. With
// INFER_UPDATE_DOCS=1, this rewrites them.
#include <gtest/gtest.h>

#include "../../tools/infer/arguments.h"
#include "base/draft.h"
#include "base/error.h"
#include "base/file.h"
#include "base/os/environment.h"
#include "base/text.h"
#include "options/table.h"
#include "server/settings.h"

namespace infer::test {
namespace {

using options::Option;
using options::Table;
using options::Value;

void expect_between(const std::string& file, const std::string& opening, const std::string& closing,
                    const std::string& wanted) {
  const std::string path = PROJECT_FOLDER "/" + file;
  std::string page = InputFile(path).read_all(1U << 20U);
  ASSERT_NE(page.find(opening), std::string::npos) << file << " lacks " << opening;
  const std::size_t begin = page.find(opening) + opening.size();
  const std::size_t length = page.find(closing, begin) - begin;
  ASSERT_LE(length, page.size()) << file << " lacks " << closing;
  ASSERT_EQ(page.substr(begin, length).find(opening.substr(0, 9)), std::string::npos)
      << file << opening;
  if (environment("INFER_UPDATE_DOCS").empty()) {
    EXPECT_EQ(page.substr(begin, length), wanted) << file;
  } else {
    replace_file(path, {as_bytes(page.replace(begin, length, wanted))});
  }
}

std::string flag_cell(const Option& row) {
  std::string cell =
      row.letter != '\0' ? fmt::format("-{}, {}", row.letter, row.flag()) : row.flag();
  if (!row.value.placeholder.empty()) cell += ' ';
  for (const char c : row.value.placeholder) cell += c == '|' ? "\\|" : std::string(1, c);
  return cell;
}

/// A column that would be empty is left out.
std::string markdown(const Table& table) {
  std::vector<std::vector<std::string>> columns{{"Flag"}, {"Variable"}, {"Default"}, {"Meaning"}};
  const auto code = [](std::string_view text) {
    return text.empty() ? "" : fmt::format("`{}`", text);
  };
  for (const Option& row : table) {
    columns[0].push_back(code(flag_cell(row)));
    columns[1].push_back(code(row.variable));
    columns[2].push_back(code(row.value.by_default));
    columns[3].push_back(row.help);
  }
  std::erase_if(columns, [&](const auto& cells) {
    return std::ranges::count(cells, "") == std::ssize(table);
  });
  std::string text;
  for (std::size_t i = 0; i <= table.size(); ++i) {
    for (const auto& cells : columns) text += cells[i].empty() ? "| " : "| " + cells[i] + " ";
    text += "|\n";
    if (i > 0) continue;
    for (std::size_t column = 0; column < columns.size(); ++column) text += "|---";
    text += "|\n";
  }
  return text;
}

std::string python_type(const Value& value) {
  switch (value.type) {
    case Value::Type::toggle: return "bool";
    case Value::Type::integer: return "int";
    case Value::Type::real: return "float";
    case Value::Type::text: return "str";
    case Value::Type::path: return "_Path";
    case Value::Type::texts: return "Sequence[str]";
    case Value::Type::paths: return "Sequence[_Path]";
    case Value::Type::sides: return "int | tuple[int, int]";
    case Value::Type::triple: return "float | Sequence[float]";
    case Value::Type::choice: break;
  }
  std::string names;
  for (std::string_view rest = value.placeholder; !rest.empty();) {
    names += fmt::format("{}\"{}\"", names.empty() ? "" : ", ", take_until(rest, '|'));
  }
  return names.size() < 60 ? "Literal[" + names + "]" : "str";  // Longer ones need several lines.
}

TEST(Options, TheManualHasTheirTables) {
  cli::Arguments a;
  server::Settings settings;
  const auto expect = [](const std::string& page, const std::string& name, const Table& table) {
    expect_between("docs/" + page + ".md", "<!-- options: " + name + " -->\n\n",
                   "\n<!-- /options -->", markdown(table));
  };
  expect("command", "general", options::running(a.options) + general_flags(a));
  expect("command", "classifying", options::classifying(a.classifier) + csv_flag(a));
  expect("command", "overwrite", overwrite_flag(a));
  expect("command", "run", run_flags(a));
  expect("command", "shapes", batch_flag(a) + shape_flag(a));
  expect("command", "inspect", inspect_flags(a));
  expect("command", "bench", bench_flags(a));
  expect("gpu", "gpu", options::gpu(a.options) + waiting_flag(a));
  expect("moderation", "policy", options::policy(a.policy));
  expect("moderation", "lists", options::lists(a.policy));
  expect("moderation", "audit", audit_flags(a) + models_flag(a));
  expect("evaluating", "evaluate", evaluate_flags(a));
  expect("moderation", "copies", censor_flag(a) + draw_flag(a));
  expect("tasks", "outputs",
         options::outputs(a.classifier) + options::embedding(a.options) + output_flag(a) +
             draw_flag(a));
  expect("operators", "limits", options::model_limits(a.options.limits));
  expect("pictures", "limits", options::picture_limits(a.classifier.limits));
  expect("pictures", "preprocessing", options::preprocessing(a.classifier));
  expect("quantization", "quantize", quantize_flags(a));
  expect("serving", "server", server_flags(settings));
}

TEST(Options, PythonsStubHasTheirKeywords) {
  cli::Arguments a;
  const auto expect = [](const std::string& name, const Table& table) {
    std::string lines;
    for (const Option& row : table) {
      lines += fmt::format("    {}: {} | None\n", row.name, python_type(row.value));
    }
    expect_between("tools/python/infer/_native.pyi", "# options: " + name + "\n", "    # /options",
                   lines);
  };
  expect("model", options::of_model(a.options));
  expect("classifier", options::of_classifier(a.classifier));
  expect("policy", options::policy(a.policy) + options::lists(a.policy) +
                       options::model_settings(a.settings));
}

}  // namespace
}  // namespace infer::test
