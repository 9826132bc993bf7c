#include "analysis/report/translate.h"

#include "lib/core/built_in.h"

namespace shakedown {

namespace {

/// A line of the catalogue. {#} stands for one word, {} for a phrase, and {*} for any text.
struct Phrase {
  Strings literals;
  /// For each gap between them: '#', '}' or '*'.
  std::string gaps;
  /// With {0}, {1} and so on, or {} for the next.
  std::string translation;
  std::size_t weight = 0;
};

Phrase parse_phrase(std::string_view english, std::string_view translation) {
  Phrase phrase{{""}, {}, std::string(translation)};
  while (!english.empty()) {
    if (english[0] == '{') {
      phrase.gaps += english[1];
      phrase.literals.emplace_back();
      english.remove_prefix(english.find('}') + 1);
    } else {
      phrase.literals.back() += english[0];
      ++phrase.weight;
      english.remove_prefix(1);
    }
  }
  return phrase;
}

bool fits(std::string_view text, char gap) {
  int depth = 0;
  for (const char c : text) {
    depth += c == '(' ? 1 : 0;
    if (c == ')' && --depth < 0) return false;
  }
  if (text.empty() || depth != 0 || (gap == '#' && contains(text, " "))) return false;
  return gap == '*' ||
         !(contains(text, ": ") || contains(text, ";") || contains(text, ". ") || text.ends_with(':'));
}

/// `text` is what follows literal number `parts.size()`. Each part is as short as it can be.
bool match_rest(const Phrase& phrase, std::string_view text, std::vector<std::string_view>& parts) {
  if (parts.size() == phrase.gaps.size()) return text.empty();
  const std::string& next = phrase.literals[parts.size() + 1];
  for (std::size_t at = next.empty() ? text.size() : text.find(next); at != std::string_view::npos;
       at = text.find(next, at + 1)) {
    if (!fits(text.substr(0, at), phrase.gaps[parts.size()])) continue;
    parts.push_back(text.substr(0, at));
    if (match_rest(phrase, text.substr(at + next.size()), parts)) return true;
    parts.pop_back();
  }
  return false;
}

class Translator {
 public:
  Translator(const std::string& language, const std::set<std::string>& names) : names_(names) {
    for (const std::string& line : split(built_in_configs().at("report/" + language), "\n")) {
      const std::size_t arrow = line.find(" => ");
      if (!line.starts_with('#') && arrow != std::string::npos) {
        phrases_.push_back(parse_phrase(line.substr(0, arrow), line.substr(arrow + 4)));
      }
    }
    std::stable_sort(phrases_.begin(), phrases_.end(),
                     [](const Phrase& a, const Phrase& b) { return a.weight > b.weight; });
  }

  void operator()(std::string& text) const { text = of(text); }

  void operator()(Strings& texts) const {
    for (std::string& text : texts) (*this)(text);
  }

  void operator()(LineChart& chart) const {
    for (std::string* text : {&chart.title, &chart.x_title, &chart.y_title}) (*this)(*text);
    for (LineChart::Line& line : chart.lines) (*this)(line.name);
  }

  void operator()(HeatMap& map) const {
    (*this)(map.title);
    (*this)(map.caption);
  }

 private:
  [[nodiscard]] std::string of(std::string_view text) const {
    constexpr std::size_t longest = 1500;
    if (text.size() > longest || text.starts_with(command_prefix) || names_.contains(std::string(text))) {
      return std::string(text);
    }
    for (const Phrase& phrase : phrases_) {
      std::vector<std::string_view> parts;
      if (!text.starts_with(phrase.literals.front()) || !text.ends_with(phrase.literals.back()) ||
          !std::all_of(phrase.literals.begin(), phrase.literals.end(),
                       [&](const std::string& literal) { return contains(text, literal); }) ||
          !match_rest(phrase, text.substr(phrase.literals[0].size()), parts)) {
        continue;
      }
      return fill(phrase, parts, text);
    }
    return std::string(text);
  }

  [[nodiscard]] std::string fill(const Phrase& phrase, const std::vector<std::string_view>& parts,
                                 std::string_view original) const {
    std::string text;
    bool changed = phrase.weight > 3 || parts.size() < 2;
    std::size_t next = 0;
    for (std::string_view rest = phrase.translation; !rest.empty();) {
      const std::size_t open = std::min(rest.find('{'), rest.size());
      text += rest.substr(0, open);
      if (open == rest.size()) break;
      const std::size_t close = rest.find('}', open);
      const std::string_view part =
          parts.at(to_unsigned(rest.substr(open + 1, close - open - 1)).value_or(next++));
      const std::string translated = of(part);
      changed = changed || translated != part;
      text += translated;
      rest.remove_prefix(close + 1);
    }
    // Text in which only the punctuation is known is someone else's, such as a line of a log.
    return changed ? text : std::string(original);
  }

  const std::set<std::string>& names_;
  std::vector<Phrase> phrases_;
};

}  // namespace

void translate(Document& document, const std::string& language, const std::set<std::string>& names) {
  if (language == "en") return;
  const Translator translator(language, names);
  for (Section& section : document) {
    translator(section.title);
    for (Bullet& bullet : section.bullets) {
      translator(bullet.text);
      translator(bullet.details);
    }
    for (TextTable::Column& column : section.table.columns) translator(column.title);
    for (Strings& row : section.table.rows) translator(row);
    for (Chart& chart : section.charts) std::visit(translator, chart);
    translator(section.letter);
    translator(section.remarks);
  }
}

}  // namespace shakedown
