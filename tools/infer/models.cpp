// infer pull NAME..., and infer models [list|remove NAME...]
#include <fmt/core.h>

#include "arguments.h"
#include "base/text.h"
#include "frontend/terminal.h"
#include "report.h"

namespace infer::cli {
namespace {

Json stored_json(const hub::Stored& model) {
  return {{"name", model.name},
          {"commit", model.commit},
          {"path", name_as_utf8(model.path.string())},
          {"bytes", model.bytes}};
}

void list(const Arguments& arguments) {
  Json stored = Json::array();
  Json catalogue = Json::array();
  std::vector<std::vector<std::string>> stored_rows{{"stored", "size", "commit"}};
  std::vector<std::vector<std::string>> catalogue_rows{
      {"catalogue", "licence", "network", "repository"}};
  for (const hub::Stored& model : hub::list_stored(arguments.listener())) {
    stored.push(stored_json(model));
    stored_rows.push_back({model.name, bytes_text(model.bytes), model.commit});
  }
  for (const hub::CatalogueEntry& entry : hub::catalogue()) {
    catalogue.push({{"name", entry.name},
                    {"licence", entry.licence},
                    {"description", entry.description},
                    {"repository", entry.repository},
                    {"commit", entry.commit}});
    catalogue_rows.push_back({std::string(entry.name), std::string(entry.licence),
                              std::string(entry.description), std::string(entry.repository)});
  }
  if (arguments.json) return print_json({{"stored", stored}, {"catalogue", catalogue}});
  print_table(catalogue_rows, "<<<<", true);
  fmt::print("\n{}", stored_rows.size() > 1 ? "" : "  No model is stored.\n");
  if (stored_rows.size() > 1) print_table(stored_rows, "<><", true);
}

}  // namespace

Status pull_command(const Arguments& arguments) {
  for (const std::string& name : arguments.inputs) {
    const hub::Stored model = hub::pull(name, arguments.listener(), arguments.options.limits);
    fmt::print("{}\n", arguments.json ? stored_json(model).text() : model.path.string());
  }
  return Status::done;
}

Status models_command(const Arguments& arguments) {
  const bool removes = arguments.action == "remove";
  if (removes == arguments.inputs.empty()) {
    throw Error(ErrorCode::bad_argument, removes ? "remove requires NAME" : "list takes no NAME");
  }
  for (const std::string& name : arguments.inputs) hub::remove_stored(name);
  if (!removes) list(arguments);
  return Status::done;
}

}  // namespace infer::cli
