// People append to these files for years, so each line is parsed by itself: as JSON, as a row under
// the last heading, or as plain words. Uploaders choose the names of files, so no name may become
// an entry or hide an entry.
#include "pictures/moderation/hash_file.h"

#include <algorithm>
#include <cctype>
#include <span>

#include "base/file.h"
#include "base/json.h"
#include "base/text.h"
#include "pictures/config/csv.h"

namespace infer {
namespace {

constexpr std::size_t absent = std::string_view::npos;
constexpr std::size_t hash_length = 64;
constexpr std::string_view blanks = " \t";
constexpr std::string_view cell_separators = "\t,;";
constexpr std::string_view word_separators = " \t\r\n,;:=\"'{}[]\\|";

bool is_among(char c, std::string_view set) { return set.find(c) != absent; }

bool is_alphanumeric(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0; }

std::string_view take_word(std::string_view& text) {
  text.remove_prefix(std::min(text.find_first_not_of(word_separators), text.size()));
  const std::string_view word = text.substr(0, text.find_first_of(word_separators));
  text.remove_prefix(word.size());
  return word;
}

bool starts_with_hash(std::string_view text) { return hash_from_text(take_word(text)).has_value(); }

bool holds_hash(std::string_view text) {
  while (!text.empty()) {
    if (hash_from_text(take_word(text))) return true;
  }
  return false;
}

/// Whether a heading or a key has one of these words, as "File name" has "file".
bool mentions(std::string_view heading, std::initializer_list<std::string_view> words) {
  std::string text = lower_case(heading);
  std::ranges::replace_if(text, std::not_fn(is_alphanumeric), ' ');
  for (std::string_view rest = text; !rest.empty();) {
    if (std::ranges::count(words, take_word(rest)) > 0) return true;
  }
  return false;
}

/// What a column of CSV or a member of JSON holds.
enum class Field { hashes, name, quality, error, other };

Field field_named(std::string_view name) {
  if (mentions(name, {"hash", "hashes", "sha256", "sha", "pdq", "checksum"})) return Field::hashes;
  // In infer's own results, the digests are not hashes of pictures, and the messages and copies
  // hold file names.
  if (name == "model_digest" || name == "policy_digest" || name == "message" ||
      name == "censored" || name == "drawn" ||
      mentions(name, {"file", "filename", "filepath", "name", "path"})) {
    return Field::name;
  }
  const std::string word = lower_case(name);
  return word == "quality" ? Field::quality : word == "error" ? Field::error : Field::other;
}

/// Such as "holiday 2.jpg".
bool ends_as_file_name(std::string_view text) {
  const std::string_view extension = text.substr(text.rfind('.') + 1);
  return extension.size() < text.size() && extension.size() >= 2 && extension.size() <= 5 &&
         std::ranges::all_of(extension, is_alphanumeric) && !to_count(extension);
}

/// Whether a hash ends the word, glued to other text. A path or a name may end in a hash, too.
bool ends_in_glued_hash(std::string_view word) {
  if (word.size() <= hash_length) return false;
  const std::size_t start = word.size() - hash_length;
  return hash_from_text(word.substr(start)) && !is_among(word[start - 1], "/-_=:#\"'(");
}

/// Whether a line was appended to a comment that had no line break at its end.
bool hides_entry(std::string_view comment, bool follows_entry) {
  const std::string_view text =
      trimmed(comment.substr(std::min(comment.find_first_not_of('#'), comment.size())));
  const std::size_t json = text.find("{\"");
  if (json != absent && (json > 0 || follows_entry) && holds_hash(text.substr(json))) return true;
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view word = rest.substr(0, rest.find_first_of(" \t,;"));
    rest.remove_prefix(std::min(word.size() + 1, rest.size()));
    if (ends_in_glued_hash(word)) return true;
    const bool is_followed_as_entry =
        rest.starts_with(" # ") || hash_from_text(rest.substr(0, hash_length));
    if (follows_entry && hash_from_text(word) && is_followed_as_entry) return true;
  }
  return false;
}

/// What is left of a hash that was cut or mistyped, or that a spreadsheet took for a number.
bool may_be_damaged_hash(std::string_view line) {
  constexpr std::size_t longest_word = 24;
  const auto is_in_word = [](char c, bool /*any*/) { return is_alphanumeric(c); };
  return holds_hex_run(line, 16) || line.find_first_not_of(hex_digits) == absent ||
         line.find("E+") != absent ||
         std::search_n(line.begin(), line.end(), longest_word, true, is_in_word) != line.end();
}

/// Where the comment starts: at a '#' that begins a word after the first hash. In a row of cells, a
/// blank must follow the '#', since "#4711" and "party #2.jpg" are cells.
std::size_t comment_in(std::string_view line) {
  for (std::size_t at = 1; (at = line.find('#', at)) != absent; ++at) {
    const std::string_view before = line.substr(0, at);
    if (!is_among(before.back(), word_separators) || !holds_hash(before)) continue;
    const bool is_in_row = trimmed(before).find_first_of(cell_separators) != absent;
    const bool stands_alone = line.substr(at + 1).find_first_not_of(blanks) != 0;
    if (!is_in_row || (stands_alone && std::ranges::count(before, '"') % 2 == 0)) return at;
  }
  return line.size();
}

/// The line without the file's name, if sha256sum or BSD's sha256 wrote it.
std::string_view without_checked_name(std::string_view line) {
  if (line.starts_with("SHA256 (") || line.starts_with("SHA256("))
    return line.substr(line.rfind('=') + 1);
  const std::string_view text = line.substr(line.starts_with('\\') ? 1 : 0);
  const std::string_view hash = text.substr(0, hash_length);
  const std::string_view mark = text.substr(hash.size(), 2);
  if (!hash_from_text(hash) || (mark != "  " && mark != " *")) return line;
  const std::string_view name = trimmed(text.substr(hash_length + 2));
  const bool is_second_column =
      starts_with_hash(name) && (!ends_as_file_name(name) || name.substr(hash_length, 2) == "  ");
  return ends_as_file_name(name) && !is_second_column ? hash : line;
}

class Reader {
 public:
  explicit Reader(std::string_view text) : rest_(text) {}

  std::vector<Hash256> read() && {
    if (is_json(rest_)) {
      add_json(parse_json(rest_), Field::other);
      if (hashes_ > 0) return std::move(entries_);
    }
    while (!rest_.empty()) {
      const std::string_view whole = take_line();
      const std::string_view line = trimmed(whole);
      hashes_ = 0;
      is_quality_next_ = has_dropped_ = false;
      if (const std::optional<Hash256> hash = hash_from_text(line)) {
        add(*hash);
      } else if (!line.empty()) {
        read_line(line, whole);
      }
      if (hashes_ > 0 && stray_line_ > 0) reject_as_hashless(stray_line_);
      has_hashes_ = has_hashes_ || hashes_ > 0;
    }
    // Several lines without a hash, and no entry or heading, mean that this is some other kind of
    // file.
    if (!has_hashes_ && columns_.empty() && titles_.size() > 1) reject_as_hashless(titles_[1]);
    return std::move(entries_);
  }

 private:
  static bool is_json(std::string_view text) {
    return trimmed(text).find_first_of("{[") == 0 && Json::accept(text);
  }

  [[noreturn]] static void reject_as_hashless(int line) {
    fail(ErrorCode::bad_config, "line {} holds no hash of 64 hexadecimal digits", line);
  }

  [[noreturn]] void reject_as_joined() const {
    fail(ErrorCode::bad_config,
         "line {}: a hash has run into the text before it, as happens when a file that lacks its "
         "last line break is appended to; give each entry a line of its own",
         line_);
  }

  std::string_view take_line() {
    ++line_;
    rest_ = without_bom(rest_);  // Concatenated files each bring their own byte-order mark.
    const std::string_view line(
        rest_.begin(), std::ranges::find_if(rest_, [](char c) { return c == '\n' || c == '\r'; }));
    rest_.remove_prefix(line.size());
    rest_.remove_prefix(rest_.starts_with("\r\n") ? 2 : std::min<std::size_t>(rest_.size(), 1));
    return line;
  }

  void add(const Hash256& hash) {
    entries_.push_back(hash);
    ++hashes_;
  }

  /// `whole` still has the tabs of any empty cells at its ends.
  void read_line(std::string_view line, std::string_view whole) {
    const std::string_view value = line.substr(0, line.find_last_not_of(',') + 1);
    if (is_json(value)) return read_json_line(parse_json(value));
    if (line.starts_with('{') && line.find("\"file\"") != absent && holds_hash(line))
      fail(ErrorCode::bad_config,
           "line {} is not valid JSON: it is cut short, or two lines have run together", line_);
    if (line.starts_with('#') && is_comment(line)) {
      if (hides_entry(line, /*follows_entry=*/false)) reject_as_joined();
      return;
    }
    if (!read_row(whole)) read_plain(line);
  }

  void read_json_line(const Json& json) {
    add_json(json, Field::other);
    if (hashes_ == 0 && !json.empty() && !json.contains("error")) reject_as_hashless(line_);
  }

  /// `field` is what the key above `json` says of it.
  void add_json(const Json& json, Field field) {
    is_quality_next_ = false;
    if (json.is_string() && field != Field::name)
      add_cell(json.get_ref<const std::string&>(), field);
    if (!json.is_structured()) return;
    const Json* quality = json.is_object() ? member(json, "quality") : nullptr;
    const bool is_too_plain =
        quality != nullptr && quality->is_number() && *quality < least_quality;
    for (const auto& [key, value] : json.items()) {
      const std::size_t before = entries_.size();
      if (const std::optional<Hash256> hash = hash_from_text(key)) add(*hash);
      add_json(value, json.is_object() ? field_named(key) : field);
      if (is_too_plain && (key == "pdq" || key == "hash")) entries_.resize(before);
    }
  }

  /// Whether a line that starts with '#' is a comment. A row may start with '#' too, as in a
  /// ticket's number or a file's name.
  [[nodiscard]] bool is_comment(std::string_view line) const {
    const std::string_view text = line.substr(1);
    if (text.find_first_not_of(" \t#") != 0 || starts_with_hash(text) || !holds_hash(text))
      return true;
    const std::vector<std::string> cells = csv_row(text, separator_for(text)).cells;
    const auto is_hash = [](const std::string& cell) { return hash_from_text(cell).has_value(); };
    std::string_view words = text;
    const bool is_row = cells.size() == columns_.size() && columns_[0] == Field::name;
    if (is_row || to_count(take_word(words))) return false;
    if (std::ranges::none_of(cells, is_hash)) return true;
    fail(
        ErrorCode::bad_config,
        "line {} may be a row or a comment: put its first cell in quotes, or a blank after the '#'",
        line_);
  }

  [[nodiscard]] char separator_for(std::string_view line) const {
    if (is_among(separator_, line)) return separator_;
    return std::ranges::max(std::string_view(",;\t"), {},
                            [&](char c) { return std::ranges::count(line, c); });
  }

  /// False unless the line fits the last heading.
  bool read_row(std::string_view line) {
    if (columns_.empty()) return false;
    CsvRow row = csv_row(line, separator_);
    const int first_line = line_;
    constexpr int most_lines = 100;
    for (std::string text(line); row.is_open; row = csv_row(text, separator_)) {
      const bool is_over = rest_.empty() || line_ - first_line == most_lines;
      const std::string_view next = take_line();
      // An entry that was appended below an open quotation would vanish into it.
      if (is_over || (starts_with_hash(next) && next.find('"') == absent))
        fail(ErrorCode::bad_config, "line {} opens a quotation that does not end in its row",
             first_line);
      text.append("\n").append(next);
    }
    if (row.cells.size() != columns_.size() && line_ == first_line) return false;
    row.cells.resize(std::max(row.cells.size(), columns_.size()));
    bool has_error = false;
    for (std::size_t i = 0; i < row.cells.size(); ++i) {
      const Field field = i < columns_.size() ? columns_[i] : Field::other;
      has_error = has_error || (field == Field::error && !row.cells[i].empty());
      is_quality_next_ = is_quality_next_ && field == Field::quality;
      if (field != Field::name) add_cell(row.cells[i], field);
    }
    if (hashes_ == 0 && !has_error) read_hashless(line);
    return true;
  }

  void read_plain(std::string_view line) {
    const std::size_t comment = comment_in(line);
    const std::string_view text = trimmed(line.substr(0, comment));
    const std::string_view kept = without_checked_name(text);
    const std::string_view dropped = line.substr(
        kept.size() < text.size() && kept.data() == text.data() ? kept.size() : comment);
    if (hides_entry(dropped, /*follows_entry=*/true)) reject_as_joined();
    const std::vector<std::string> cells = csv_row(kept, separator_for(kept)).cells;
    for (const std::string& cell : cells)
      add_cell(cell, cells.size() > 1 ? Field::other : Field::hashes);
    // In "HASH photo.jpg,spam", the first cell ends like a file's name and yet holds the hash.
    if (hashes_ == 0 && starts_with_hash(cells[0])) add_cell(cells[0], Field::hashes);
    if (hashes_ == 0) read_hashless(line);
  }

  /// Adds the cell's hashes. A number after the word "quality", or after two hashes as `infer hash`
  /// prints them, is a PDQ quality. A low quality drops the hash before it.
  void add_cell(std::string_view cell, Field field) {
    if (field != Field::hashes && ends_as_file_name(cell)) return;
    while (!cell.empty()) {
      const std::string_view word = take_word(cell);
      if (word.starts_with('#') && hashes_ > 0) return;
      if (is_quality_next_ && !has_dropped_ && hashes_ > 0 &&
          to_count(word).value_or(least_quality) < least_quality) {
        entries_.pop_back();
        has_dropped_ = true;
      }
      const std::optional<Hash256> hash = hash_from_text(word);
      if (hash) {
        add(*hash);
      } else if (ends_in_glued_hash(word)) {
        read_glued(word, cell);
      }
      is_quality_next_ = (hash && hashes_ == 2) || word == "quality";
    }
  }

  /// Reads a word that is longer than a hash. Beside other hashes, 96 digits are a SHA-384, and are
  /// skipped. 128 digits are a SHA-512 or two entries run together. Both halves are added, since
  /// the halves of a SHA-512 match nothing.
  void read_glued(std::string_view word, std::string_view after) {
    const bool is_digest = word.find_first_not_of(hex_digits) == absent;
    const std::optional<Hash256> first = hash_from_text(word.substr(0, hash_length));
    if (is_digest && word.size() == 96 && !holds_hash(after)) return;
    if (!is_digest || word.size() != 2 * hash_length || (hashes_ == 0 && !holds_hash(after)))
      reject_as_joined();
    add(*first);
    add(*hash_from_text(word.substr(hash_length)));
  }

  /// A title, a heading, a total, or Excel's "sep=;".
  void read_hashless(std::string_view line) {
    std::string_view words = line;
    const std::string_view first = take_word(words);
    if (first.empty()) return;
    if (may_be_damaged_hash(line)) reject_as_hashless(line_);
    if (first == "sep" && line.find('=') + 1 < line.size()) {
      separator_ = line[line.find('=') + 1];
      return;
    }
    const char separator = separator_for(line);
    std::vector<Field> fields;
    for (const std::string& cell : csv_row(line, separator).cells)
      fields.push_back(field_named(cell));
    const bool is_heading =
        std::ranges::count(fields, Field::hashes) > 0 && !ends_as_file_name(first);
    if (is_heading && fields.size() > 1)
      std::tie(columns_, separator_) = std::pair(fields, separator);
    if (is_heading || mentions(line, {"total", "totals", "subtotal", "sum", "count"})) return;
    if (!has_hashes_) {
      titles_.push_back(line_);
    } else if (stray_line_ == 0) {
      stray_line_ = line_;
    }
  }

  std::string_view rest_;
  std::vector<Hash256> entries_;
  int line_ = 0;
  int hashes_ = 0;  // The hashes in this line, including any dropped as too plain.
  bool has_hashes_ = false;
  bool is_quality_next_ = false;
  bool has_dropped_ = false;
  char separator_ = '\n';       // The last heading's separator, if there has been a heading.
  std::vector<Field> columns_;  // The last heading's columns.
  std::vector<int> titles_;     // The lines without a hash above the first entry.
  int stray_line_ = 0;          // The first such line below an entry: an error if more follow.
};

}  // namespace

std::vector<Hash256> read_hashes(std::string_view text) {
  text = decode_text(text);
  if (const std::string_view mistake = failed_download(text); !text.empty() && !mistake.empty())
    fail(ErrorCode::bad_config, "the file is {}", mistake);
  return Reader(text).read();
}

}  // namespace infer
