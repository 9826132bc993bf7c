#include "analysis/import/tables/cells.h"

#include "analysis/import/log_lines.h"
#include "lib/model/collective.h"
#include "lib/model/metric.h"

namespace shakedown {

std::string narrowed(std::string_view text) {
  std::string narrow(text.substr(0, text.find('\xef')));
  for (std::size_t at = narrow.size(); at < text.size(); ++at) {
    const std::string_view next = text[at] == '\xef' ? text.substr(at, 3) : "";
    const bool low = next.starts_with("\xef\xbc") && next.size() == 3 && next > "\xef\xbc\x80";
    const bool high = next.starts_with("\xef\xbd") && next.size() == 3 && next < "\xef\xbd\x9f";
    narrow += low || high
                  ? static_cast<char>((static_cast<unsigned char>(next[2]) & 0x3fU) + (low ? 0x20 : 0x60))
                  : text[at];
    at += low || high ? 2 : 0;
  }
  return narrow;
}

std::string plain_cell(std::string_view cell) {
  if (cell.size() > 2 && cell.starts_with("=\"") && cell.ends_with('"'))
    return std::string(cell.substr(2, cell.size() - 3));
  std::string text = without_colour(cell);
  if (text.size() > 1000 || text.find_first_of("*_`\\") == std::string::npos) return text;
  // Only marks that come in pairs: "node-***" is a redaction.
  for (const std::string_view mark : {"**", "__", "`", "*", "_"}) {
    const std::size_t close = text.rfind(mark);
    const bool whole_word = close + mark.size() == text.size() || mark[0] != '_';
    if (text.starts_with(mark) && close > mark.size() && whole_word)
      text.erase(close, mark.size()).erase(0, mark.size());
  }
  for (std::size_t at = text.find("\\_"); at != std::string::npos; at = text.find("\\_", at))
    text.erase(at, 1);
  return std::string(trim(text));
}

std::pair<std::string, std::string> split_unit(const std::string& cell) {
  const std::size_t last_digit = cell.find_last_of("0123456789");
  if (last_digit == std::string::npos) return {cell, ""};
  return {cell.substr(0, last_digit + 1), std::string(trim(cell.substr(last_digit + 1)))};
}

bool is_figure_cell(const std::string& cell) {
  const auto [number, unit] = split_unit(cell);
  const bool has_unit =
      unit.empty() || contains(unit, "/") ||
      has(Strings{"%", "us", "ns", "ms", "µs", "μs", "usec", "gbps", "tflops", "tops", "c", "w"},
          lower(unit));
  return has_unit && number.find_first_of("0123456789") != std::string::npos &&
         number.find_first_not_of("0123456789.,' ", number.find_first_not_of("+-~")) == std::string::npos;
}

std::string test_in_cell(std::string_view cell) {
  static const std::map<std::string, std::string> by_bare_name = [] {
    std::map<std::string, std::string> names;
    for (const Test& test : built_in_tests()) {
      const bool of_a_node =
          test.is(Scope::node) && test.name() != test->item && !test.is(Role::gpu_identity);
      if (test.has_peers() || of_a_node) names[canonical_test_name(test.name())] = test.name();
    }
    return names;
  }();
  const auto found =
      cell.size() < 3 || cell.size() > 40 ? by_bare_name.end() : by_bare_name.find(canonical_test_name(cell));
  return found == by_bare_name.end() ? "" : found->second;
}

bool notes_a_failure(std::string_view line) {
  const std::string text = lower(line.substr(0, 4000));
  const Strings words = split(text, " \t,;|.:!()*`\"");
  const auto says_any = [&](const Strings& some) {
    return std::find_first_of(words.begin(), words.end(), some.begin(), some.end()) != words.end();
  };
  const bool failure = says_any({"failed", "hung", "crashed", "killed", "unreachable"}) ||
                       has(split(line, " \t,;|*"), "FAIL") ||
                       contains_any(text, {"timed out", "失败", "超时"});
  return failure && !says_any({"no", "none", "nothing", "0", "if", "pass", "passed"}) &&
         !contains(text, "无") && !contains(text, "没有");
}

bool looks_like_a_row(std::string_view line) {
  const bool separated = line.find_first_of(",;|\t") != std::string_view::npos;
  Strings cells = split(line.substr(std::min(line.find_first_not_of("# "), line.size()), 4000),
                        separated ? ",;|\t" : " ");
  for (std::string& cell : cells) cell = plain_cell(trim(cell.substr(cell.starts_with('#') ? 1 : 0)));
  const auto names_test = [](const std::string& cell) { return !test_in_cell(cell).empty(); };
  if (cells.size() < 3 || std::ranges::none_of(cells, names_test)) return false;
  if (separated) return std::ranges::any_of(cells, is_figure_cell) && !contains(line, "test: ");
  // Prose has blanks too, so the line must begin with the test, and have no word that is only letters.
  const auto is_word = [](const std::string& cell) {
    return cell.size() > 2 &&
           lower(cell).find_first_not_of("abcdefghijklmnopqrstuvwxyz:") == std::string::npos;
  };
  return names_test(cells[0]) && std::none_of(cells.begin() + 1, cells.end() - 1, is_word) &&
         (is_figure_cell(cells.back()) || is_figure_cell(cells[cells.size() - 2] + cells.back()));
}

}  // namespace shakedown
