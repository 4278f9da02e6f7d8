#include "pictures/moderation/labels.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/text.h"

namespace infer {

LabelIndex::LabelIndex(std::span<const std::string> labels) : labels_(labels) {
  for (int i = 0; i < std::ssize(labels); ++i) {
    const auto add = [&](std::string_view name) {
      std::vector<int>& classes = classes_[lower_case(trimmed(name))];
      if (classes.empty() || classes.back() != i) classes.push_back(i);
    };
    add(labels[i]);
    for (std::string_view rest = labels[i]; !rest.empty();) add(take_until(rest, ','));
  }
}

/// The classes that a range or a pattern names. Empty for any other name, and for a real label that
/// merely looks like a range or a pattern.
std::vector<int> LabelIndex::group(std::string_view name) const {
  const std::string text = lower_case(trimmed(name));
  if (text.empty() || classes_.contains(text)) return {};
  std::set<int> found;
  std::string_view rest = std::string_view(text).substr(1);
  const auto first = text[0] == '#' ? to_count(take_until(rest, '-')) : std::nullopt;
  const auto last = text.find('-') == std::string::npos ? first : to_count(rest);
  if (first && last && *last < labels_.size()) {
    for (std::size_t i = *first; i <= *last; ++i) found.insert(static_cast<int>(i));
  } else if (text.find_first_of("*?") != std::string::npos) {
    for (const auto& [known, classes] : classes_) {
      if (matches_wildcards(text, known)) found.insert(classes.begin(), classes.end());
    }
  }
  return {found.begin(), found.end()};
}

std::vector<int> LabelIndex::candidates(std::string_view name) const {
  if (const auto found = classes_.find(lower_case(trimmed(name))); found != classes_.end()) {
    return found->second;
  }
  const std::size_t mark = name.rfind('#');
  if (mark == std::string_view::npos) return {};
  const auto found = classes_.find(lower_case(trimmed(name.substr(0, mark))));
  std::vector<int> classes = found != classes_.end() ? found->second : std::vector<int>{};
  const std::optional<std::size_t> index = to_count(trimmed(name.substr(mark + 1)));
  std::erase_if(classes, [&](int each) { return index != static_cast<std::size_t>(each); });
  return classes;
}

bool LabelIndex::has_all(std::span<const std::string> names) const {
  return std::ranges::none_of(names, [&](const std::string& name) {
    return candidates(name).empty() && group(name).empty();
  });
}

std::vector<int> LabelIndex::classes_named(std::span<const std::string> names) const {
  constexpr std::size_t most_shown = 8;
  std::set<int> classes;
  for (const std::string& name : names) {
    const std::vector<int> found = candidates(name);
    if (found.size() <= 1) {
      for (const int index : found.empty() ? group(name) : found) classes.insert(index);
      continue;
    }
    std::string choices;
    for (const int i : std::span(found).first(std::min(found.size(), most_shown))) {
      choices += fmt::format("; '{}#{}' for \"{}\"", trimmed(name), i, labels_[i]);
    }
    fail(ErrorCode::bad_config, "the label '{}' is ambiguous: {} classes have it. Write{}", name,
         found.size(), std::string_view(choices).substr(choices.empty() ? 0 : 1));
  }
  return {classes.begin(), classes.end()};
}

}  // namespace infer
