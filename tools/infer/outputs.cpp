#include "outputs.h"

#include "base/draft.h"
#include "base/error.h"
#include "base/file.h"
#include "base/os/signals.h"
#include "picture_walk.h"

namespace infer::cli {
namespace {

namespace fs = std::filesystem;

constexpr auto being_an_input = "is an input of this command, so it is not replaced";

Error refused(std::string_view flag, const fs::path& path, std::string_view reason) {
  return {ErrorCode::io_error, fmt::format("{}: {} {}", flag, path.string(), reason)};
}

bool holds(const fs::path& path, std::string_view contents) {
  const InputFile file(path);
  return file.size() == contents.size() && file.read(contents.size()) == contents;
}

}  // namespace

fs::path real_path(const fs::path& path) {
  const fs::path whole = fs::weakly_canonical(fs::absolute(path));  // On Windows, links remain.
  if (fs::path real = canonical_path(whole); !real.empty()) return real;
  return whole.has_relative_path() ? real_path(whole.parent_path()) / whole.filename() : whole;
}

void make_folder(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error)
    fail(ErrorCode::io_error, "{}: cannot create the folder: {}", folder.string(), error.message());
}

Outputs::Outputs(const Arguments& arguments, std::span<const Model> models)
    : arguments_(arguments) {
  const auto add = std::back_inserter(model_files_);
  for (const Model& model : models) std::ranges::copy(model.files(), add);
  for (const NamedModel& model : arguments.models) std::ranges::copy(model.located.files(), add);
}

void Outputs::reserve(std::string_view flag, const std::string& path, const Test& may_be_same) {
  if (is_stream(path)) streams_.insert(path);
  if (path.empty() || streams_.contains(path)) return;
  const fs::path real = real_path(path);
  if (const auto [other, is_new] = reserved_.emplace(real, flag); !is_new)
    fail(ErrorCode::bad_argument, "{} and {} both name {}", other->second, flag, path);
  if (const std::optional<Error> error = obstacle(flag, path, may_be_same)) throw Error(*error);
  about(path, [&] { require_writable(real.parent_path()); });
}

void Outputs::spare_inputs(std::string_view flag, const fs::path& path) const {
  if (is_input(path)) throw refused(flag, path, being_an_input);
}

std::optional<Error> Outputs::refusal(std::string_view flag, const fs::path& path,
                                      std::string_view contents) const {
  return obstacle(flag, path, [&](const std::string& file) { return holds(file, contents); });
}

std::optional<Error> Outputs::obstacle(std::string_view flag, const fs::path& path,
                                       const Test& is_same) const {
  std::error_code missing;
  if (!fs::exists(fs::symlink_status(path, missing))) return std::nullopt;
  if (!fs::is_regular_file(path, missing))
    return refused(flag, path, "is no plain file, so it is not replaced");
  if (is_input(path)) return refused(flag, path, being_an_input);
  try {
    if (arguments_.overwrite || (is_same && is_same(path.string()))) return std::nullopt;
  } catch (const Error& error) {
    if (error.code() == ErrorCode::out_of_memory) throw;  // Any other error means the file differs.
  }
  return refused(flag, path, "exists, with other contents; give --overwrite to replace it");
}

void Outputs::write(std::string_view flag, const fs::path& path, std::string_view contents) const {
  if (streams_.contains(path))
    return about(path, [&] { replace_file(path, {as_bytes(contents)}); });
  const DeferSignals no_draft_is_left;
  const std::optional<Error> error = about(path, [&]() -> std::optional<Error> {
    Draft draft(behind_links(path));
    draft.write(as_bytes(contents));
    if (draft.create_target()) return std::nullopt;
    std::optional<Error> reason = refusal(flag, path, contents);
    if (!reason && arguments_.overwrite) draft.replace_target();
    return reason;
  });
  if (error) throw Error(*error);
}

bool Outputs::is_input(const fs::path& path) const {
  const std::optional<FileId> id = file_id(path);
  if (!id) return false;
  const std::scoped_lock lock(mutex_);
  if (!inputs_) inputs_ = find_inputs();
  return inputs_->contains(*id);
}

std::set<FileId> Outputs::find_inputs() const {
  std::set<FileId> ids;
  const auto add = [&](const fs::path& file) {
    if (const auto id = file_id(file == "-" ? standard_input_path() : file)) ids.insert(*id);
  };
  std::ranges::for_each(model_files_, add);
  const Policy& policy = arguments_.policy;
  for (const fs::path& file : std::initializer_list<fs::path>{
           policy.file, policy.block_list, policy.allow_list, arguments_.files_from,
           arguments_.picture, arguments_.gpu_profile, arguments_.evaluation.against}) {
    add(file);
  }
  for (const NamedModel& model : arguments_.models) add(arguments_.options_for(model).labels);
  for (const std::string& input : arguments_.inputs) add(input.substr(input.find('=') + 1));
  for (PictureWalk walk(arguments_.inputs, PictureWalk::Scope::audit);
       const auto entry = walk.next();) {
    add(entry->path);
  }
  return ids;
}

}  // namespace infer::cli
