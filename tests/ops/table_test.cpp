// The table in docs/operators.md is the registry's. With INFER_UPDATE_DOCS=1, this rewrites it.
#include <gtest/gtest.h>

#include "base/draft.h"
#include "base/file.h"
#include "base/os/environment.h"
#include "engine/ops/registry.h"

namespace infer::test {
namespace {

std::string operator_table() {
  std::string table = "| Family | Operators | Limits |\n|---|---|---|\n";
  for (const Family& family : families()) {
    if (family.name.empty()) continue;
    std::string names;
    for (const Operator& op : family.operators) {
      names += fmt::format("{}`{}`", names.empty() ? "" : ", ", op.name);
    }
    table += fmt::format("| {} | {} | {} |\n", family.name, names, family.limits);
  }
  return table;
}

TEST(OperatorTable, IsTheRegistry) {
  std::string page = InputFile(OPERATORS_PAGE).read_all(1U << 20U);
  const std::size_t begin = page.find("| Family |");
  const std::size_t length = page.find("\n<!--", begin) - begin;
  if (!environment("INFER_UPDATE_DOCS").empty()) {
    replace_file(OPERATORS_PAGE, {as_bytes(page.replace(begin, length, operator_table()))});
    GTEST_SKIP() << "rewritten";
  }
  EXPECT_EQ(page.substr(begin, length), operator_table());
}

}  // namespace
}  // namespace infer::test
