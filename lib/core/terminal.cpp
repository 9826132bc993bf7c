#include "lib/core/terminal.h"

#include <sys/ioctl.h>
#include <unistd.h>
#include <utf8proc.h>

#include <cstdlib>

namespace shakedown {
namespace {

struct Character {
  std::size_t bytes = 1;
  std::size_t cells = 1;
  /// A line may break before it. Chinese has no blanks, but its punctuation must not begin a line.
  bool is_a_word = false;
};

Character first_of(std::string_view text) {
  utf8proc_int32_t code = 0;
  const auto bytes =
      utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &code);
  if (bytes <= 0) return {};
  const auto cells = static_cast<std::size_t>(utf8proc_charwidth(code));
  return {static_cast<std::size_t>(bytes), cells,
          cells == 2 && utf8proc_category(code) == UTF8PROC_CATEGORY_LO};
}

/// How many bytes of `text` go on a line.
std::size_t line_length(std::string_view text, std::size_t width) {
  std::size_t used = 0;
  std::size_t last_gap = 0;
  for (std::size_t at = 0; at < text.size();) {
    const Character next = first_of(text.substr(at));
    if (text[at] == ' ' || next.is_a_word) last_gap = at;
    used += next.cells;
    if (used > width && next.cells > 0 && at > 0) return last_gap > 0 ? last_gap : at;
    at += next.bytes;
  }
  return text.size();
}

std::string_view setting_of(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): no thread sets a variable
  return value != nullptr ? value : "";
}

}  // namespace

Terminal Terminal::of_output() {
  constexpr std::size_t narrowest = 40;
  Terminal terminal;
  winsize size{};
  if (::ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0) return terminal;
  if (size.ws_col > 0) terminal.columns = std::max<std::size_t>(size.ws_col, narrowest);
  terminal.colour = setting_of("NO_COLOR").empty() && setting_of("TERM") != "dumb";
  return terminal;
}

std::string Terminal::paragraph(std::string_view text, std::size_t indent) const {
  std::string lines;
  for (const std::string& line : wrap(printable(text), columns - indent, columns - indent - 2))
    lines += std::string(lines.empty() ? indent : indent + 2, ' ') + painted(line) + "\n";
  return lines;
}

std::string Terminal::painted(const std::string& line) const {
  if (!colour) return line;
  static const std::map<std::string, std::string> codes{
      {"PASS", "32"}, {"FAIL", "1;31"},  {"FAILED", "1;31"}, {"INCOMPLETE", "33"}, {"ERROR", "33"},
      {"SKIP", "33"}, {"PARTIAL", "33"}, {"MISS", "33"},     {"AMISS", "33"}};
  const auto in_a_word = [](char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; };
  std::string text;
  for (auto start = line.begin(); start != line.end();) {
    const auto end = std::max(std::find_if_not(start, line.end(), in_a_word), start + 1);
    const std::string word(std::exchange(start, end), end);
    text += codes.contains(word) ? fmt::format("\x1b[{}m{}\x1b[0m", codes.at(word), word) : word;
  }
  return text;
}

std::size_t width_of(std::string_view text) {
  std::size_t width = 0;
  for (Character next; !text.empty(); text.remove_prefix(next.bytes)) width += (next = first_of(text)).cells;
  return width;
}

Strings wrap(std::string_view text, std::size_t first_width, std::size_t later_width) {
  Strings lines;
  while (lines.empty() || !text.empty()) {
    const std::size_t length = line_length(text, lines.empty() ? first_width : later_width);
    const std::string_view line = text.substr(0, length);
    lines.emplace_back(length < text.size() ? line.substr(0, line.find_last_not_of(' ') + 1) : line);
    text = trim(text.substr(length));
  }
  return lines;
}

std::string progress_bar(double share) {
  constexpr std::size_t cells = 10;
  const auto full = static_cast<std::size_t>(cells * (share > 0 ? std::min(share, 1.0) : 0));
  return "[" + std::string(full, '#') + std::string(cells - full, '.') + "]";
}

}  // namespace shakedown
