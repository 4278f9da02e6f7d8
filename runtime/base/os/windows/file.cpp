#include "base/os/file.h"

#include <algorithm>
#include <cerrno>
#include <memory>

#include "base/error.h"
#include "base/os/windows/win32.h"

namespace infer {

namespace fs = std::filesystem;

namespace {

constexpr DWORD shared_with_all = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;

[[noreturn]] void fail_to(std::string_view action, std::error_code error = last_error()) {
  const bool is_shortage =
      error == std::errc::not_enough_memory || error == std::errc::too_many_files_open;
  fail(is_shortage ? ErrorCode::out_of_memory : ErrorCode::io_error, "cannot {}: {}", action,
       text_of(error));
}

/// Opens a folder too. The result is not open if that fails.
File open_existing(const fs::path& path, DWORD access) {
  if (path != standard_input_path()) {
    return owning(CreateFileW(path.c_str(), access, shared_with_all, nullptr, OPEN_EXISTING,
                              FILE_FLAG_BACKUP_SEMANTICS, nullptr));
  }
  HANDLE copy = nullptr;
  DuplicateHandle(GetCurrentProcess(), GetStdHandle(STD_INPUT_HANDLE), GetCurrentProcess(), &copy,
                  0, FALSE, DUPLICATE_SAME_ACCESS);
  return owning(copy);
}

std::optional<BY_HANDLE_FILE_INFORMATION> facts_of(const File& file) {
  BY_HANDLE_FILE_INFORMATION facts{};
  if (!file.is_open() || GetFileType(handle_of(file)) != FILE_TYPE_DISK ||
      GetFileInformationByHandle(handle_of(file), &facts) == 0) {
    return std::nullopt;
  }
  return facts;
}

bool is_folder(const File& file) {
  const auto facts = facts_of(file);
  return facts && (facts->dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY) != 0;
}

std::uint64_t from_halves(DWORD high, DWORD low) { return std::uint64_t{high} << 32U | low; }

/// As much of `size` as one call can transfer.
DWORD one_piece(std::size_t size) {
  return static_cast<DWORD>(std::min<std::size_t>(size, 1 << 24));
}

}  // namespace

File::~File() {
  if (is_open()) CloseHandle(handle_of(*this));
}

File File::open(const fs::path& path) {
  File file = open_existing(path, GENERIC_READ);
  if (!file.is_open()) fail_to("open");
  return file;
}

// Here a file's mode is its access control list.
File File::create(const fs::path& path, const fs::path& replaced) {
  std::vector<std::byte> rights;
  SECURITY_ATTRIBUTES attributes{sizeof attributes, nullptr, FALSE};
  if (std::error_code missing; fs::is_regular_file(replaced, missing)) {
    DWORD size = 0;
    GetFileSecurityW(replaced.c_str(), DACL_SECURITY_INFORMATION, nullptr, 0, &size);
    rights.resize(size);
    if (GetFileSecurityW(replaced.c_str(), DACL_SECURITY_INFORMATION, rights.data(), size, &size))
      attributes.lpSecurityDescriptor = rights.data();
  }
  File file = owning(CreateFileW(path.c_str(), GENERIC_WRITE, shared_with_all, &attributes,
                                 CREATE_NEW, FILE_ATTRIBUTE_NORMAL, nullptr));
  if (!file.is_open()) fail_to("write");
  return file;
}

// Windows cannot lock a folder. So the lock is a file beside it, which only one process can have
// open, and which goes when it is closed. While it is going, others are denied access.
std::optional<File> File::lock_folder(const fs::path& folder) {
  const fs::path name = fs::path(folder) += ".lock";
  for (int denials = 0;; Sleep(20)) {
    File file = owning(CreateFileW(name.c_str(), GENERIC_WRITE, 0, nullptr, OPEN_ALWAYS,
                                   FILE_FLAG_DELETE_ON_CLOSE, nullptr));
    if (file.is_open()) return file_id(folder) ? std::optional(std::move(file)) : std::nullopt;
    const DWORD error = GetLastError();
    if (error == ERROR_PATH_NOT_FOUND) return std::nullopt;
    if (error != ERROR_SHARING_VIOLATION && ++denials > 50) fail_to("lock the folder");
  }
}

std::uint64_t File::size() const {
  const auto facts = facts_of(*this);
  return facts && !is_folder(*this) ? from_halves(facts->nFileSizeHigh, facts->nFileSizeLow) : 0;
}

void File::seek(std::uint64_t offset) const {
  const LARGE_INTEGER place{.QuadPart = static_cast<LONGLONG>(offset)};
  if (SetFilePointerEx(handle_of(*this), place, nullptr, FILE_BEGIN) == 0) fail_to("seek");
}

std::size_t File::read(std::span<std::byte> bytes) const {
  std::size_t done = 0;
  for (DWORD count = 1; count > 0 && done < bytes.size(); done += count) {
    if (ReadFile(handle_of(*this), &bytes[done], one_piece(bytes.size() - done), &count, nullptr))
      continue;
    if (GetLastError() == ERROR_BROKEN_PIPE) break;  // The end of a pipe.
    const std::error_code error = last_error();
    fail_to("read", is_folder(*this) ? make_error_code(std::errc::is_a_directory) : error);
  }
  return done;
}

void File::write(std::span<const std::byte> bytes) const {
  for (DWORD count = 0; !bytes.empty(); bytes = bytes.subspan(count)) {
    if (WriteFile(handle_of(*this), bytes.data(), one_piece(bytes.size()), &count, nullptr) == 0)
      fail_to("write");
  }
}

// Only a handle that may write can flush.
void File::sync() const {
  const File writable = owning(ReOpenFile(handle_of(*this), GENERIC_WRITE, shared_with_all, 0));
  if (!writable.is_open() || FlushFileBuffers(handle_of(writable)) == 0) fail_to("write");
}

void File::close() {
  if (CloseHandle(LongToHandle(std::exchange(descriptor_, -1))) == 0) fail_to("write");
}

// Windows has no name for it, so open_existing() looks for this one.
fs::path standard_input_path() { return "/dev/stdin"; }
fs::path null_device_path() { return "NUL"; }

void fail_with_errno(std::string_view action) { fail_to(action, {errno, std::generic_category()}); }

bool rename_if_free(const fs::path& from, const fs::path& to) {
  if (MoveFileExW(from.c_str(), to.c_str(), 0) != 0) return true;
  if (GetLastError() != ERROR_ALREADY_EXISTS && GetLastError() != ERROR_FILE_EXISTS)
    fail_to("write");
  return false;
}

void require_writable(const fs::path& folder) {
  if (!open_existing(folder, FILE_ADD_FILE).is_open()) fail_to("write");
}

std::vector<std::string> list_folder(const fs::path& folder) {
  WIN32_FIND_DATAW entry{};
  HANDLE first = FindFirstFileW((folder / "*").c_str(), &entry);
  if (first == INVALID_HANDLE_VALUE) {
    if (GetLastError() == ERROR_FILE_NOT_FOUND) return {};  // An empty drive lacks even ".".
    fail_to("list the folder");
  }
  const std::unique_ptr<void, decltype(&FindClose)> search(first, FindClose);
  std::vector<std::string> names;
  do {
    const std::wstring_view name = entry.cFileName;
    if (name != L"." && name != L"..") names.push_back(to_utf8(name));
  } while (FindNextFileW(search.get(), &entry) != 0);
  if (GetLastError() != ERROR_NO_MORE_FILES) fail_to("list the folder");
  return names;
}

// Not every reparse point leads elsewhere: those of OneDrive are ordinary files and folders.
bool is_link(const fs::path& path) {
  const File file = owning(
      CreateFileW(path.c_str(), FILE_READ_ATTRIBUTES, shared_with_all, nullptr, OPEN_EXISTING,
                  FILE_FLAG_BACKUP_SEMANTICS | FILE_FLAG_OPEN_REPARSE_POINT, nullptr));
  FILE_ATTRIBUTE_TAG_INFO kind{};
  return GetFileInformationByHandleEx(handle_of(file), FileAttributeTagInfo, &kind, sizeof kind) &&
         (kind.FileAttributes & FILE_ATTRIBUTE_REPARSE_POINT) != 0 &&
         IsReparseTagNameSurrogate(kind.ReparseTag);
}

// fs::canonical() follows no link here.
fs::path canonical_path(const fs::path& path) {
  const File file = open_existing(path, FILE_READ_ATTRIBUTES);
  if (!facts_of(file)) return {};
  std::wstring name(UNICODE_STRING_MAX_CHARS, L'\0');
  name.resize(GetFinalPathNameByHandleW(handle_of(file), name.data(), UNICODE_STRING_MAX_CHARS, 0));
  if (name.starts_with(LR"(\\?\UNC\)")) return name.erase(2, 6);
  return name.erase(0, 4);  // The name starts with \\?\, which std::filesystem cannot parse.
}

std::optional<FileId> file_id(const fs::path& path) {
  const auto facts = facts_of(open_existing(path, FILE_READ_ATTRIBUTES));
  if (!facts) return std::nullopt;
  return FileId(facts->dwVolumeSerialNumber,
                from_halves(facts->nFileIndexHigh, facts->nFileIndexLow));
}

std::string file_stamp(const fs::path& path) {
  const File file = open_existing(path, FILE_READ_ATTRIBUTES);
  const auto facts = facts_of(file);
  if (!facts) return "missing";
  FILE_BASIC_INFO times{};
  GetFileInformationByHandleEx(handle_of(file), FileBasicInfo, &times, sizeof times);
  return fmt::format("{}:{}:{}", from_halves(facts->nFileIndexHigh, facts->nFileIndexLow),
                     file.size(), times.ChangeTime.QuadPart);
}

}  // namespace infer
