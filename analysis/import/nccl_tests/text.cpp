#include <cmath>

#include "analysis/import/nccl_tests/commands.h"
#include "analysis/import/nccl_tests/printed_run.h"

namespace shakedown {
namespace {

constexpr std::size_t max_streams = 100'000;

bool is_type_name(const std::string& word) {
  static const Strings types{"int8",  "uint8",  "int32",    "uint32", "int64",  "uint64", "half",
                             "float", "double", "bfloat16", "f8e4m3", "f8e5m2", "char",   "int"};
  return has(types, word);
}

bool is_figure(const std::string& word) { return word == "N/A" || to_number(word).has_value(); }

PrintedRun::Figure figure_of(const std::string& word) {
  return {to_number(word).value_or(unknown), rounding_of(word)};
}

/// The columns of a table. They came and went over the years, and before 2022 differed between collectives.
struct Columns {
  bool known = false;
  bool has_root = false;
  /// "error", the largest numerical deviation, in place of "#wrong".
  bool deviation = false;
  /// Per placement: 4, or 8 with -I.
  std::size_t half = 4;
};

/// Assembles rows from pieces. nccl-tests prints a row in three writes, and anything may land between them.
class RowAssembler {
 public:
  explicit RowAssembler(PrintedRun& run) : run_(&run) {}

  void set_header(const Strings& names) {
    const auto first =
        std::ranges::find_if(names, [](const std::string& name) { return name.ends_with("time"); });
    if (first == names.end()) return;
    const auto second = std::find(first + 1, names.end(), *first);
    columns_ = {
        true, has(names, "root"), has(names, "error"),
        second == names.end() ? 4 : std::max<std::size_t>(4, static_cast<std::size_t>(second - first))};
    run_->cpu_time = *first == "cputime";
    run_->old_columns = columns_.deviation;
  }

  static bool starts_row(const Strings& words) {
    return words.size() >= 3 && to_unsigned(words[0]) && to_unsigned(words[1]) && is_type_name(words[2]);
  }

  void add(const Strings& words, std::string_view stream) {
    if (starts_row(words)) {
      abandon();
      words_ = words;
      stream_ = stream;
    } else if (!words_.empty() && stream == stream_ && words.size() >= 4 &&
               std::all_of(words.begin(), words.begin() + 4, is_figure)) {
      words_.insert(words_.end(), words.begin(), words.end());
    } else {
      // A whole row of a type that is not known.
      if (words.size() >= 11 && to_unsigned(words[0]) && to_unsigned(words[1]) && !is_figure(words[2]))
        ++run_->lost_rows;
      return;
    }
    complete();
  }

  /// A row that is still open when the next begins, or the table ends, is lost.
  void abandon() {
    if (!words_.empty()) ++run_->lost_rows;
    words_.clear();
  }

 private:
  [[nodiscard]] PrintedRun::Half half_at(std::size_t at) const {
    PrintedRun::Half half{figure_of(words_[at]), figure_of(words_[at + 1]), figure_of(words_[at + 2]), {}};
    const std::string& check = words_[at + 3];
    if (check == "N/A") return half;
    const double amount = to_number(check).value_or(unknown);
    // Whether a deviation is too large depends on the type, and only the footer says.
    const bool deviation =
        columns_.known ? columns_.deviation : contains(check, "e-") || contains(check, "e+00");
    half.wrong = !std::isfinite(amount) || amount < 0 ? 1
                 : deviation                          ? 0
                             : static_cast<std::uint64_t>(std::min(std::ceil(amount), 1e15));
    return half;
  }

  void complete() {
    std::size_t at = 3;
    const std::string redop = words_.size() > at && !is_figure(words_[at]) ? words_[at++] : "";
    const std::span rest = std::span(words_).subspan(at);
    const auto figures = static_cast<std::size_t>(std::ranges::find_if_not(rest, is_figure) - rest.begin());
    const bool has_root = columns_.known ? columns_.has_root : figures % 2 == 1;
    if (figures < 2 * columns_.half + (has_root ? 1 : 0)) {
      words_.resize(at + figures);
      return;
    }
    const double root = has_root ? to_number(words_[at++]).value_or(-1) : -1;
    run_->rows.push_back({*to_unsigned(words_[0]), *to_unsigned(words_[1]), words_[2], redop,
                          root >= 0 && root < 1e9 ? static_cast<int>(root) : -1, half_at(at),
                          half_at(at + columns_.half)});
    words_.clear();
  }

  PrintedRun* run_;
  Columns columns_;
  Strings words_;
  std::string stream_;
};

/// Where NCCL's own message begins in a line that it may have torn. Its host name follows the last column
/// with no space, so that column is recovered by its form: nothing but digits, a sign, or N/A.
std::size_t start_of_nccl_message(std::string_view line, const std::vector<PrintedRun::Device>& devices) {
  const std::size_t mark = std::min(line.find(" NCCL INFO "), line.find(" NCCL WARN "));
  if (mark == std::string_view::npos) return line.find("NCCL version ");
  const std::size_t bracket = line.rfind(" [", mark);
  if (bracket == std::string_view::npos || bracket == 0) return 0;
  const std::size_t word = line.find_last_of(' ', bracket - 1) + 1;
  const std::string_view glued = line.substr(word, line.find(':', word) - word);
  if (trim(line.substr(0, word)).empty()) return 0;
  for (const PrintedRun::Device& device : devices) {
    if (glued.ends_with(device.host)) return word + glued.size() - device.host.size();
  }
  for (const std::string_view column :
       {"N/A", "sum", "prod", "max", "min", "avg", "none", "float", "double", "half"}) {
    if (glued.starts_with(column)) return word + column.size();
  }
  std::size_t length = std::min(glued.find_first_not_of("-0123456789."), glued.size());
  if (length > 0 && (glued.substr(length, 2) == "e-" || glued.substr(length, 2) == "e+")) {
    length = std::min(length + 4, glued.size());
  }
  return word + length;
}

/// A launch that hung or was killed leaves some trace between the two, or lists other processes.
bool only_begins(const PrintedRun& earlier, const PrintedRun& later) {
  return earlier.rows.empty() && earlier.lost_rows == 0 && earlier.error.empty() && !earlier.out_of_bounds &&
         later.heading.starts_with(earlier.heading);
}

/// Whether `later` is the same launch, which only printed some of its heading again.
bool continues(const PrintedRun& earlier, const PrintedRun& later) {
  if (earlier.out_of_bounds || earlier.average_busbw || !earlier.error.empty()) return false;
  if (!earlier.name.empty() && !later.name.empty() && earlier.name != later.name) return false;
  if (!earlier.rows.empty() && !later.rows.empty()) {
    const PrintedRun::Row& last = earlier.rows.back();
    const PrintedRun::Row& next = later.rows.front();
    if (next.bytes <= last.bytes && next.type == last.type && next.redop == last.redop) return false;
  }
  const bool only_begun = !earlier.listing && earlier.devices.empty() && earlier.rows.empty();
  return only_begun || (later.devices.empty() ? !later.listing : later.devices == earlier.devices);
}

void append(PrintedRun& whole, PrintedRun later) {
  later.source = whole.source;
  later.line = whole.line;
  later.listing = later.listing || whole.listing;
  later.lost_rows += whole.lost_rows;
  later.rows.insert(later.rows.begin(), whole.rows.begin(), whole.rows.end());
  later.transport.merge(whole.transport);
  later.adapters_by_host.merge(whole.adapters_by_host);
  later.environment.insert(whole.environment.begin(), whole.environment.end());
  if (later.name.empty()) later.name = whole.name;
  if (later.name_in_command.empty()) later.name_in_command = whole.name_in_command;
  if (later.devices.empty()) {
    later.devices = std::move(whole.devices);
    later.devices_elided = whole.devices_elided;
    later.gpu_name = whole.gpu_name;
  }
  whole = std::move(later);
}

class TextParser {
 public:
  explicit TextParser(std::string source) : source_(std::move(source)) {}

  void read(const LogLine& line) {
    number_ = line.number;
    const std::size_t cut = start_of_nccl_message(line.text, run_.devices);
    if (cut != std::string_view::npos) log_.read_line(line.text.substr(cut));
    const std::string_view own = trim(line.text.substr(0, cut));
    if (own.empty() || read_error(own, line.stream)) return;
    // Chat and Markdown drop or escape the '#', so comments are recognised by their words.
    const Strings words = split(own.substr(std::min(own.find_first_not_of("#\\ "), own.size())), " \t");
    // Two writers to one terminal, as with tee, print each line twice.
    if (words.empty() || (own == previous_line_ && line.stream == previous_stream_)) return;
    previous_line_ = own;
    previous_stream_ = line.stream;
    const bool heads = read_heading(own, words);
    if (stage_ != Stage::none && stage_ < Stage::table && run_.heading.size() < mib)
      run_.heading.append(own).append("\n");
    if (heads || read_footer(own, words)) return;
    if (RowAssembler::starts_row(words)) reach(Stage::table);
    if (stage_ == Stage::table) rows_.add(words, line.stream);
    if (cut == std::string_view::npos) commands_.read(line);
  }

  std::vector<PrintedRun> finish() {
    close_run();
    return std::move(runs_);
  }

 private:
  /// A launch prints these in order, so going back means that another has begun.
  enum class Stage { none, version, name, settings, devices, header, table, footer };

  void reach(Stage stage) {
    const bool repeats = stage == Stage::devices || stage == Stage::table || stage == Stage::footer;
    if (stage < stage_ || (stage == stage_ && !repeats)) close_run();
    if (stage_ == Stage::none) {
      run_.source = runs_.empty() ? source_ : fmt::format("{}:{}", source_, number_);
      run_.line = number_;
      CommandReader::Launch launch = commands_.take();
      run_.name_in_command = launch.collective;
      run_.environment = std::move(launch.settings);
    }
    stage_ = stage;
  }

  void close_run() {
    if (stage_ == Stage::none) return;
    rows_.abandon();
    run_.transport = log_.transport();
    run_.adapters_by_host = log_.adapters_by_host();
    for (const auto& [name, value] : run_.transport.settings) run_.environment[name] = value;
    if (!runs_.empty() && (only_begins(runs_.back(), run_) || continues(runs_.back(), run_))) {
      append(runs_.back(), std::exchange(run_, {}));
    } else {
      runs_.push_back(std::exchange(run_, {}));
    }
    if (!runs_.back().rows.empty()) runs_.back().heading = std::string();
    rows_ = RowAssembler(run_);
    log_ = {};
    stage_ = Stage::none;
  }

  bool read_heading(std::string_view line, const Strings& words) {
    if (words[0] == "nccl-tests" && words.size() > 1 && words[1] == "version") {
      reach(Stage::version);
    } else if (contains(line, "Collective test starting:")) {
      reach(Stage::name);
      run_.name = words.back();
    } else if (words[0] == "nThread" && has(words, "minBytes")) {
      reach(Stage::settings);
      if (const auto label = std::ranges::find(words, "maxBytes"); words.end() - label > 1)
        run_.max_bytes = to_unsigned(label[1]).value_or(0);
    } else if (words.size() == 2 && words[0] == "Using" && words[1] == "devices") {
      run_.listing = stage_ != Stage::none;
    } else if (words[0] == "Rank" && has(words, "Pid") && has(words, "device")) {
      read_device(words);
    } else if (words[0] == "size" && has(words, "busbw")) {
      reach(Stage::header);
      rows_.set_header(words);
    } else {
      return false;
    }
    return true;
  }

  void read_device(const Strings& words) {
    const auto after = [&](const char* key, std::ptrdiff_t distance = 1) {
      const auto found = std::ranges::find(words, key);
      return words.end() - found > distance ? found[distance] : std::string();
    };
    if (words[1] == "0" && !run_.devices.empty() &&
        after("Group").find_first_not_of('0') == std::string::npos) {
      close_run();
    }
    reach(Stage::devices);
    const auto group = static_cast<int>(to_unsigned(after("Group")).value_or(0) % 1'000'000);
    if (after("on").empty()) return;
    // A name that was blanked out leaves "on device 0".
    const bool nameless = after("on") == "device" && after("on", 2) != "device";
    // Ranks are numbered through the job, or through each group in some releases.
    if (to_unsigned(words[1]).value_or(0) > run_.devices.size()) run_.devices_elided = true;
    run_.devices.push_back({nameless ? "unknown" : after("on"), group,
                            join(split(after("device", 2), "[]"), ""), after("device"), after("Pid")});
    const auto device = std::ranges::find(words, "device");
    if (run_.gpu_name.empty() && words.end() - device > 3) {
      run_.gpu_name = join(Strings(device + 3, words.end()), " ");
    }
  }

  bool read_footer(std::string_view line, const Strings& words) {
    const bool bounds = contains(line, "Out of bounds values");
    if (stage_ == Stage::none || (!bounds && !contains(line, "Avg bus bandwidth"))) return false;
    reach(Stage::footer);
    const Strings said = split(line.substr(line.find(bounds ? "values" : "bandwidth")), " \t:");
    if (said.size() < 2) return true;
    if (!bounds) run_.average_busbw = to_number(said[1]);
    if (bounds) run_.out_of_bounds = has(words, "FAILED") ? 1 : to_unsigned(said[1]);
    return true;
  }

  bool read_error(std::string_view line, std::string_view stream) {
    static const Strings marks{"Test NCCL failure", "Test CUDA failure",  "Test failure",   "Test timeout (",
                               "exited on signal",  "Segmentation fault", "Signal: Aborted"};
    const auto mark =
        std::ranges::find_if(marks, [&](const std::string& text) { return contains(line, text); });
    if (mark == marks.end()) return false;
    if (stage_ == Stage::none && mark->starts_with("Test")) reach(Stage::version);
    if (stage_ != Stage::none && run_.error.empty()) {
      run_.error = trim(fmt::format("{} {}", stream, line.substr(0, 300)));
    }
    return true;
  }

  std::string source_;
  std::size_t number_ = 0;
  std::string previous_line_;
  std::string previous_stream_;
  std::vector<PrintedRun> runs_;
  PrintedRun run_;
  Stage stage_ = Stage::none;
  RowAssembler rows_{run_};
  NcclLogReader log_;
  CommandReader commands_;
};

}  // namespace

std::vector<Run> import_nccl_tests_text(std::string_view text, const std::string& source,
                                        const ImportHints& hints) {
  // Under mpirun one process prints the table. Under pdsh each host prints its own, and the lines mix.
  std::map<std::string, TextParser, std::less<>> by_stream;
  for_each_log_line(text, [&](const LogLine& line) {
    if (contains(line.text, "nThread ") && by_stream.size() < max_streams) {
      by_stream.try_emplace(std::string(line.stream), source);
    }
  });
  TextParser* current =
      by_stream.empty() ? &by_stream.try_emplace("", source).first->second : &by_stream.begin()->second;
  for_each_log_line(text, [&](const LogLine& line) {
    if (const auto own = by_stream.find(line.stream); own != by_stream.end()) current = &own->second;
    current->read(line);
  });
  std::vector<Run> runs;
  for (auto& [stream, parser] : by_stream) {
    for (const PrintedRun& printed : parser.finish()) runs.push_back(interpret(printed, source, hints));
  }
  return runs;
}

}  // namespace shakedown
