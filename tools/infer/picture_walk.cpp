#include "picture_walk.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <filesystem>
#include <fstream>

#include "frontend/terminal.h"
#include "infer/error.h"
#include "infer/picture.h"

namespace infer::cli {
namespace {

namespace fs = std::filesystem;

bool is_named_as_picture(const fs::path& path) {
  constexpr auto extensions =
      std::to_array<std::string_view>({".apng", ".avif", ".bmp", ".gif", ".heic", ".heif", ".hif",
                                       ".jfif", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"});
  std::string extension = path.extension().string();
  for (char& c : extension) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  // macOS leaves a "._name.jpg" of attributes beside each file that it copies.
  return std::ranges::count(extensions, extension) > 0 &&
         !path.filename().string().starts_with("._");
}

bool starts_as_picture(const fs::path& path) {
  std::array<char, 32> head{};
  std::ifstream file(path, std::ios::binary);
  file.read(head.data(), head.size());
  return !picture_format(Bytes(head.data(), file.gcount())).empty();
}

}  // namespace

PictureWalk::PictureWalk(const std::vector<std::string>& arguments)
    : stack_{{"", {arguments.rbegin(), arguments.rend()}}} {
  if (std::ranges::count(arguments, "-") > 1) {
    throw Error(ErrorCode::bad_argument, "standard input can be read only once");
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
      const fs::path path = fs::path(top.folder) / top.names.back();
      top.names.pop_back();
      entry = visit(path.string(), stack_.size() == 1);
    }
  }
  if (entry) ++given_;
  return entry;
}

std::optional<PictureWalk::Entry> PictureWalk::visit(const std::string& path, bool named) {
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (path != "-" && fs::is_directory(status) && (named || !fs::is_symlink(path, error))) {
    return enter(path);
  }
  // Inside a folder, pipes and devices are left alone: opening one may never return.
  const bool regular = fs::is_regular_file(status);
  if (named || ((regular || !fs::exists(status)) && is_named_as_picture(path)) ||
      (regular && starts_as_picture(path))) {
    return Entry{path};
  }
  ++skipped_;
  return std::nullopt;
}

std::optional<PictureWalk::Entry> PictureWalk::enter(const std::string& folder) {
  Listing listing{folder, {}, given_};
  try {
    for (const auto& entry : fs::directory_iterator(folder)) {
      listing.names.push_back(entry.path().filename().string());
    }
  } catch (const fs::filesystem_error& error) {
    return Entry{folder, "cannot list the folder: " + error.code().message()};
  }
  std::ranges::sort(listing.names, std::greater{});
  stack_.push_back(std::move(listing));
  return std::nullopt;
}

}  // namespace infer::cli
