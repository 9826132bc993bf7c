#include "analysis/import/log_lines.h"

#include <cmath>

#include "analysis/import/host_names.h"
#include "lib/core/text.h"
#include "lib/core/units.h"

namespace shakedown {
namespace {

constexpr std::size_t nowhere = std::string_view::npos;
constexpr std::string_view digits = "0123456789";

/// Open MPI repeats its tag wherever a write began, also in the middle of a line.
std::string take_mpirun_tags(std::string& line) {
  std::string stream;
  for (const std::string_view tail : {"<stdout>:", "<stderr>:"}) {
    // Each erasure moves the rest of the line, so their number is bounded.
    for (int tags = 0; tags < 64; ++tags) {
      const std::size_t end = line.find(tail);
      const std::size_t start = end == nowhere ? nowhere : line.rfind('[', end);
      if (start == nowhere) break;
      const bool first = stream.empty();
      if (first) stream = line.substr(start, end - start);
      // Before the first tag there can be only a time stamp.
      line.erase(first ? 0 : start, end + tail.size() - (first ? 0 : start));
    }
  }
  return stream;
}

/// The length of a tag such as "[12] " at the start of `text`, or 0.
std::size_t rank_tag_length(std::string_view text) {
  const std::size_t end = text.find_first_not_of(digits, 1);
  if (!text.starts_with('[') || end == nowhere || end == 1) return 0;
  return text.substr(end, 2) == "] " || text.substr(end) == "]" ? std::min(end + 2, text.size()) : 0;
}

/// MPICH's -prepend-rank also repeats its tag at each write. NCCL's own "[0]" comes after a colon.
std::string take_hydra_tags(std::string& line) {
  if (rank_tag_length(line) == 0) return "";
  std::string stream(trim(line.substr(0, rank_tag_length(line))));
  std::string plain;
  std::string_view rest = std::string_view(line).substr(rank_tag_length(line));
  while (!rest.empty() && rest[0] != ':') {
    const std::size_t length = rank_tag_length(rest);
    plain += length > 0 ? ' ' : rest[0];
    rest.remove_prefix(std::max<std::size_t>(length, 1));
  }
  line = plain.append(rest);
  return stream;
}

bool starts_with_date(std::string_view text) {
  return text.size() > 10 && text.find_first_not_of(digits) == 4 && (text[4] == '-' || text[4] == '/') &&
         text[7] == text[4];
}

/// The length of one prefix at the start of `text`, or 0. A prefix that names a process is put in `stream`.
std::size_t prefix_length(std::string_view text, std::string& stream) {
  if (text.starts_with('>')) return 1;
  if (starts_with_date(text)) return std::min(text.find(' ', 11), text.size());
  if (const std::size_t close = text.substr(0, 80).find(']'); text.starts_with('[') && close != nowhere) {
    return close + (text.substr(close + 1, 1) == ":" ? 2 : 1);
  }
  if (text.starts_with("- INFO -")) return 8;
  const std::string_view word = text.substr(0, text.find_first_of(" \t"));
  const bool time_of_day = word.size() >= 8 && word[2] == ':' && word[5] == ':' &&
                           word.find_first_not_of("0123456789:.,") == nowhere;
  if (time_of_day) return word.size();
  // The journal's "Jan 02 10:00:00 host unit[1]:", and Compose's "service  |".
  const std::string_view head = text.substr(0, 120);
  if (word.size() == 3 && head.size() > 16 && head[9] == ':' && head[12] == ':' && contains(head, "]: ")) {
    return head.find("]: ") + 2;
  }
  if (const std::size_t next = head.find_first_not_of(' ', word.size());
      next != nowhere && head[next] == '|' && !word.ends_with(':')) {
    if (stream.empty()) stream = word;
    return next + 1;
  }
  if (word.size() < 2 || word.size() > 80 || word.find(':') != word.size() - 1 || word[0] == '#') return 0;
  if (stream.empty()) stream = word;
  return word.size();
}

}  // namespace

void for_each_log_line(std::string_view text, const std::function<void(const LogLine&)>& visit) {
  std::string line;
  for (std::size_t number = 1; !text.empty(); ++number) {
    line = take_line(text);
    if (contains(line, "\x1b")) line = without_colour(line);
    std::string stream = take_mpirun_tags(line);
    if (stream.empty()) stream = take_hydra_tags(line);
    std::string_view rest = line;
    std::string_view body = line;
    bool is_tagged = !stream.empty();
    for (int prefixes = 0; prefixes < 4; ++prefixes) {
      const std::string_view start = rest.substr(std::min(rest.find_first_not_of(" \t"), rest.size()));
      const std::size_t length = prefix_length(start, stream);
      if (length == 0) break;
      const std::string_view prefix = start.substr(0, length);
      const bool is_a_tag = prefix == stream &&
                            (!host_in_tag(prefix).empty() || prefix.find_first_not_of(digits) == length - 1);
      const bool is_a_stamp = !prefix.ends_with('|') && (!prefix.ends_with(':') || prefix.ends_with("]:"));
      if (body.data() == rest.data() && (is_a_tag || is_a_stamp)) {
        body = start.substr(length);
        is_tagged = is_tagged || is_a_tag;
      }
      rest = start.substr(length);
    }
    visit({number, stream, rest, line, is_tagged ? std::string_view(stream) : "", body});
  }
}

bool tells_of_death(std::string_view text) {
  const bool absent =
      contains_any(text, {"not found", "No such file"}) &&
      contains_any(text, {"mpirun: ", "mpiexec: ", "srun: ", "dcgmi: ", "_perf: ", "_bw: ", "_lat: "});
  return absent || text.starts_with("Killed") || text.starts_with("^C") ||
         contains_any(text, {"exited on signal", "Segmentation fault", "DUE TO TIME LIMIT",
                             "DUE TO NODE FAILURE", " CANCELLED AT ", ": Killed", "Exited with exit code",
                             "exited with non-zero status", "BAD TERMINATION OF", "ssh exited with exit code",
                             " Killed  ", "(core dumped)", "Error: unable to establish a connection"});
}

double rounding_of(std::string_view number) {
  const std::size_t exponent = std::min(number.find_first_of("eE"), number.size());
  const std::size_t point = number.find('.');
  const double decimals = point < exponent ? static_cast<double>(exponent - point - 1) : 0;
  const double power = exponent < number.size() ? to_number(number.substr(exponent + 1)).value_or(0) : 0;
  return 0.5 * std::pow(10.0, power - decimals);
}

}  // namespace shakedown
