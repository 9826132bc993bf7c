#include "analysis/import/unread.h"

#include "analysis/import/known_errors.h"
#include "analysis/import/log_lines.h"
#include "analysis/import/readers.h"
#include "analysis/model/run.h"
#include "lib/core/files/file.h"

namespace shakedown {
namespace {

Message unknown_format() {
  return tr(
      "not a results file, a table, a topology, an NCCL log, a results.json, or the output of one of {}",
      tools_that_are_read());
}

std::string ending_of(const std::string& name) {
  const Path path(lower(name));
  return (has(Strings{".gz", ".xz", ".bz2", ".zst"}, path.extension().string()) ? path.stem() : path)
      .extension();
}

/// Launchers and their libraries print these in jobs that then run well.
bool is_a_harmless_complaint(std::string_view line) {
  return contains_any(
      line, {"PMIX ERROR", "PMIx ERROR", "UCX  WARN", "UCX WARN", "mca_base_component_repository_open",
             "Warning: Permanently added", "setlocale", "no version information available",
             "ioctl for device", "Authorization required, but no", "No protocol specified"});
}

/// As opposed to the complaints of a shell or of a library, which a job may well survive.
bool says_that_a_part_failed(std::string_view line) {
  const Strings words = split(line.substr(0, 1000), " \t.,:;[]()|=*!\"");
  const auto is_a_verdict = [](const std::string& word) {
    return has(Strings{"FAIL", "FAILED", "FAILURE", "FAULTY", "DIED", "Xid", "SXid"}, word);
  };
  const bool counts_none = has(words, "0") && !contains_any(line, {"GPU 0", "GPU0", "Xid"});
  return !counts_none &&
         (std::ranges::any_of(words, is_a_verdict) ||
          contains_any(lower(line),
                       {"uncorrectable", "corrupt", "miscompare", "hardware error", "fallen off",
                        "double bit", "data mismatch", "gpu is lost", "link is down", "失败", "故障"}));
}

bool speaks_of_failure(std::string_view line) {
  if (is_a_harmless_complaint(line)) return false;
  return says_that_a_part_failed(line) ||
         contains_any(line, {"ERROR", "FAILED", "FATAL", "FAULTY", "失败", "超时", "Traceback (most",
                             "Aborted", "Killed", "NCCL WARN"}) ||
         contains_any(lower(line),
                      {"error:", "fatal:", "failed:", "failed to ", "failed with ", "command not found",
                       "no such file or directory", "permission denied", "timed out", "no route to host",
                       "connection refused", "is unreachable", "unable to ", "exit code 1", "core dumped"});
}

/// A speed with its unit or under its key, or a row of numbers below a line that names a speed.
class FigureFinder {
 public:
  bool shows_figure(std::string_view line) {
    const std::string text = lower(line.substr(0, 1000));
    const Strings words = split(text, " \t,;|:=\"()[]{}");
    const bool named =
        contains_any(text, {"busbw", "bus_bw", "algbw", "bw_av", "bandwidth", "带宽", "flops", "reduce",
                            "alltoall", "gather", "broadcast", "sendrecv", "_bw", "_lat", "latency"});
    of_speeds_ = of_speeds_ || named;
    std::size_t numbers = 0;
    for (std::size_t index = 0; index < words.size(); ++index) {
      const std::size_t end = std::min(words[index].find_first_not_of("0123456789."), words[index].size());
      if (end == 0) continue;
      const bool bare = end == words[index].size();
      numbers += bare ? 1 : 0;
      if (of_speeds_ &&
          is_rate(bare && index + 1 < words.size() ? words[index + 1] : words[index].substr(end)))
        return true;
      if (bare && index > 0 &&
          contains_any(words[index - 1], {"busbw", "bus_bw", "algbw", "bw_av", "bandwidth", "带宽"}))
        return true;
    }
    if (below_heading_ && numbers > 0 && (2 * numbers >= words.size() || words.size() == heading_words_))
      return true;
    if (numbers == 0 && named && (std::ranges::any_of(words, is_rate) || contains(text, "bw"))) {
      below_heading_ = true;
      heading_words_ = words.size();
    }
    return false;
  }

 private:
  static bool is_rate(const std::string& word) {
    const auto begins = [&](std::string_view unit) { return word.starts_with(unit); };
    return begins("gb/s") || begins("gbps") || begins("gib/s") || begins("mb/s") || begins("mib/s") ||
           begins("tflop") || begins("gflop");
  }

  bool of_speeds_ = false;
  bool below_heading_ = false;
  std::size_t heading_words_ = 0;
};

/// "line 3 tells of a failure: ...", or empty.
Message first_telling_line(std::string_view text) {
  Message found;
  FigureFinder figures;
  for_each_log_line(text, [&](const LogLine& line) {
    if (!found.empty()) return;
    const std::string_view quote = trim(line.raw).substr(0, 120);
    if (speaks_of_failure(line.raw)) {
      found = tr("line {} reports a failure: {}", line.number, quote);
    } else if (figures.shows_figure(line.raw)) {
      found = tr("line {} holds a figure in no form that is known: {}", line.number, quote);
    }
  });
  return found;
}

}  // namespace

Message first_unclaimed_news(std::string_view text, const std::function<bool(const LogLine&)>& is_claimed) {
  Message found;
  for_each_log_line(text, [&](const LogLine& line) {
    if (!found.empty() || trim(line.raw).empty() || is_claimed(line) || contains(line.raw, "NCCL ") ||
        is_a_harmless_complaint(line.raw))
      return;
    const std::string_view quote = trim(line.raw).substr(0, 120);
    // A command that looks for such words is no news.
    if (says_that_a_part_failed(line.raw) && !contains(line.raw, "grep ") && !tells_of_death(line.raw) &&
        !recognise_error(line.raw)) {
      found = tr("line {} reports a failure: {}", line.number, quote);
    } else if (FigureFinder().shows_figure(line.raw)) {
      found = tr("line {} holds a figure in no form that is known: {}", line.number, quote);
    }
  });
  return found;
}

std::optional<Unread> describe_binary(std::string_view start) {
  using namespace std::string_view_literals;
  if (start.starts_with("\xd0\xcf\x11\xe0")) return Unread{tr("a workbook; save the table as CSV"), true};
  if (start.size() > 8 && std::ranges::count(start.substr(0, 8), '\0') == 4 &&
      (start[0] == 0) != (start[1] == 0) && (start[0] == 0) == (start[6] == 0))
    return Unread{tr("it may be UTF-16 with no byte order mark; save it as UTF-8"), true};
  if (start.starts_with("7z\xbc\xaf") || start.starts_with("Rar!") || start.starts_with("\x04\x22\x4d\x18")) {
    return Unread{tr("an archive of a kind that is not read; unpack it first"), true};
  }
  for (const std::string_view mark : {"%PDF"sv, "\x89PNG"sv, "\177ELF"sv, "\xff\xd8\xff"sv, "GIF8"sv,
                                      "RIFF"sv, "b0VIM"sv, "\0\5\26\7"sv, "\0\0\0\1Bud1"sv}) {
    if (start.starts_with(mark)) return Unread{tr("not a text file")};
  }
  return std::nullopt;
}

bool is_named_as_packed(const std::string& name) {
  return has(split(".tar .tgz .tbz .tbz2 .txz .tzst .zip .gz .xz .bz2 .zst .7z .rar .lz4", " "),
             Path(lower(name)).extension().string());
}

bool is_own_report(std::string_view text) {
  const std::string_view start = text.substr(0, 4 * kib);
  const std::string_view title = start.substr(start.starts_with("# ") ? 2 : 0);
  const auto opens_with = [&](const Strings& marks) {
    return std::ranges::any_of(marks, [&](const std::string& mark) { return title.starts_with(mark); });
  };
  if (start.starts_with(csv_report_start) || opens_with({"Subject: Acceptance test: ", "主题：验收测试："}) ||
      (opens_with({"Verdict: ", "结论：", "Acceptance certificate: ", "验收证书："}) &&
       contains_any(start, {"Scope: ", "范围："})))
    return true;
  if (start.starts_with("# HELP shakedown_verdict ") || start.starts_with("host,part,name,model,identity,"))
    return true;
  return (start.starts_with("<?xml") && contains(start, "<testsuite name=\"Shakedown: ")) ||
         (start.starts_with("<!DOCTYPE html>") && contains(start, "<title>Shakedown: ")) ||
         (start.starts_with('{') && contains(start, "\"verdict\":") && contains(text, "\"profile_note\":"));
}

bool is_documentation(std::string_view text, const std::string& name) {
  const std::string stem = lower(Path(name).filename().string());
  return text.starts_with("#!") || stem.starts_with("readme") || stem.starts_with("licen") ||
         has(Strings{".svg", ".sh", ".py", ".sbatch"}, ending_of(name));
}

Message missing_header_help(std::string_view text) {
  if (!is_utf8(text.substr(0, text.find('\n', 4096)))) {
    return tr(
        "No header was found, and the text is not valid UTF-8: the file has another encoding, such as GBK. "
        "Save it as UTF-8");
  }
  return tr(
      "No header was found. A table needs the columns collective, nodes, gpus_per_node and busbw_gb_s, or "
      "else test, value and unit");
}

Unread describe_text(std::string_view text, const std::string& name) {
  if (is_own_report(text))
    return {tr("this is analyze's own report; give the results that it was made from")};
  // Only results have these names, and a job that died early leaves just such a file.
  const bool expected = has(Strings{".h5", ".log", ".csv", ".tsv", ".tar", ".tgz"}, ending_of(name));
  if (trim(text).empty()) {
    return {tr("the file is empty"),
            expected || is_named_as_packed(name) || has(Strings{".out", ".json"}, ending_of(name))};
  }
  if (is_documentation(text, name)) return {unknown_format()};
  const Message telling = first_telling_line(text);
  Message why = telling.empty() ? unknown_format() : tr("{}; {}", unknown_format(), telling);
  if (has(Strings{".csv", ".tsv"}, ending_of(name))) why = missing_header_help(text);
  return {why, expected || !telling.empty()};
}

}  // namespace shakedown
