#include "picture_walk.h"

#include <algorithm>
#include <filesystem>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "file_kind.h"
#include "frontend/terminal.h"

namespace infer::cli {

namespace {

namespace fs = std::filesystem;

std::string with_slash(const std::string& folder) { return (fs::path(folder) / "").string(); }

}  // namespace

PictureWalk::PictureWalk(const std::vector<std::string>& arguments, Scope scope)
    : scope_(scope),
      stack_{{"", {arguments.rbegin(), arguments.rend()}}},
      arguments_(arguments.size()) {
  if (std::ranges::count(arguments, "-") > 1) {
    throw Error(ErrorCode::bad_argument, "standard input can be read only once");
  }
  for (std::error_code missing; const std::string& argument : arguments) {
    if (fs::is_directory(argument, missing))
      roots_.push_back(with_slash(canonical_path(argument).string()));
  }
}

void PictureWalk::print_skipped() const {
  if (skipped_ > 0)
    print_notice("files skipped for not being pictures: " + std::to_string(skipped_));
}

std::optional<PictureWalk::Entry> PictureWalk::next() {
  std::optional<Entry> entry;
  while (!entry && !stack_.empty()) {
    Listing& top = stack_.back();
    if (top.names.empty()) {
      if (stack_.size() == 2 && given_ == top.given_before) {
        entry = {top.folder, "the folder holds no pictures"};
      }
      stack_.pop_back();
    } else {
      const std::string path = with_slash(top.folder) + top.names.back();
      top.names.pop_back();
      entry = visit(path, stack_.size() == 1);
    }
  }
  if (!entry) return entry;
  ++given_;
  entry->argument = arguments_ - stack_[0].names.size() - 1;
  return entry;
}

std::optional<PictureWalk::Entry> PictureWalk::visit(const std::string& path, bool named) {
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (path != "-" && fs::is_directory(status)) {
    if (named || !is_link(path)) return enter(path);
    if (scope_ == Scope::audit && root_of(canonical_path(path)).empty()) {
      return Entry{path, "a link to a folder is followed only if the command line names it"};
    }
  }
  const FileKind least = scope_ == Scope::audit ? FileKind::shown : FileKind::picture;
  // Inside a folder, pipes and devices are left alone: opening one may never return.
  const bool regular = fs::is_regular_file(status);
  if (named || !fs::status_known(status) ||
      ((regular || !fs::exists(status)) && kind_by_name(path) >= least) ||
      (regular && kind_by_content(path) >= least)) {
    return Entry{path, "",
                 named ? fs::path(path).filename().string()
                       : path.substr(with_slash(stack_[1].folder).size())};
  }
  ++skipped_;
  return std::nullopt;
}

std::string PictureWalk::root_of(const fs::path& real_path) const {
  const auto found = std::ranges::find_if(roots_, [&](const std::string& root) {
    return !root.empty() && with_slash(real_path.string()).starts_with(root);
  });
  return found != roots_.end() ? *found : "";
}

std::optional<PictureWalk::Entry> PictureWalk::enter(const std::string& folder) {
  Listing listing{folder, {}, given_};
  try {
    listing.names = list_folder(folder);
  } catch (const Error& error) {
    return Entry{folder, error.what()};
  }
  std::ranges::sort(listing.names, std::greater{});
  stack_.push_back(std::move(listing));
  return std::nullopt;
}

void add_listed_inputs(const std::string& list, std::vector<std::string>& inputs) {
  if (list.empty() && inputs.empty())
    fail(ErrorCode::bad_argument, "IMAGE is required (see 'infer moderate --help')");
  if (list.empty()) return;
  if (list == "-" && std::ranges::count(inputs, "-") > 0)
    fail(ErrorCode::bad_argument, "standard input can be read only once");
  const std::string text = about(list, [&] {
    return InputFile(list == "-" ? standard_input_path() : fs::path(list))
        .read_all(std::size_t{1} << 30U);
  });
  // `find -print0` ends each name with a NUL, and never writes the two bytes that start UTF-16.
  const bool is_utf16 = text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF");
  std::string_view rest =
      is_utf16 ? about(list, [&] { return decode_text(text); }) : without_bom(text);
  const auto has = [&](char c) { return text.find(c) != std::string::npos; };
  const char end = has('\0') ? '\0' : has('\n') ? '\n' : '\r';
  while (!rest.empty()) {
    std::string_view name = take_until(rest, end);
    // Blanks may be part of a name, so trim only a name that does not exist.
    if (std::error_code error; end != '\0' && !fs::exists(name, error)) name = trimmed(name);
    if (!name.empty()) inputs.emplace_back(name == "-" ? "./-" : name);
  }
}

}  // namespace infer::cli
