#include <cmath>

#include "analysis/import/log_lines.h"
#include "analysis/import/readers.h"

namespace shakedown {
namespace {

/// Which of a row's figures to take, and in what unit.
struct PerftestColumns {
  std::size_t count = 0;
  std::size_t value = 0;
  std::optional<std::size_t> p99;
  double factor = 1;
  bool latency = false;
  std::optional<std::size_t> message_rate;
};

std::optional<PerftestColumns> read_perftest_header(std::string header) {
  // Some names hold a space.
  for (const std::string_view joint : {"BW ", "% ", "tps "}) {
    for (std::size_t at = header.find(joint); at != std::string::npos; at = header.find(joint, at)) {
      header[at + joint.size() - 1] = '_';
    }
  }
  const Strings names = split(header, " \t");
  const auto position = [&](std::string_view start) -> std::optional<std::size_t> {
    const auto found =
        std::ranges::find_if(names, [&](const std::string& name) { return name.starts_with(start); });
    return found == names.end() ? std::nullopt
                                : std::optional(static_cast<std::size_t>(found - names.begin()));
  };
  if (const auto average = position("BW_average[")) {
    const std::string unit = split(names[*average], "[]").back();
    // perftest's "MB" is a mebibyte.
    const double factor = Test("ib_write_bw").unit_factor(unit == "MB/sec" ? "MiB/s" : unit);
    const std::size_t count = std::min<std::size_t>(names.size(), 5);
    return PerftestColumns{count, *average, {}, factor, false, position("MsgRate[Mpps]")};
  }
  const auto latency = position("t_avg") ? position("t_avg") : position("t_typical");
  if (!latency) return std::nullopt;
  const std::optional<std::size_t> p99 = position("99%");
  return PerftestColumns{std::max(*latency, p99.value_or(0)) + 1, *latency, p99,
                         Test("ib_write_lat").unit_factor(split(names[*latency], "[]").back()), true};
}

bool tells_of_failure(std::string_view text) {
  return contains_any(text, {"Completion with error", "Failed status", "Failed to complete",
                             "Couldn't connect to", "Couldn't get context", "Unable to init the socket",
                             "Failed to exchange data", "Unable to Connect", "state is Down"});
}

class PerftestParser {
 public:
  explicit PerftestParser(std::string source) : source_(std::move(source)) {}

  void read(const LogLine& line) {
    const std::string_view text = trim(line.text).substr(0, 1000);
    if (const std::size_t name = text.find("device name = ["); name != std::string_view::npos) {
      gpu_name_ = text.substr(name + 15, text.rfind(']') - name - 15);
    } else if (text.ends_with(" BW Test") || text.ends_with(" Latency Test")) {
      read_title(text, line.number);
    } else if (contains(text, "bytes") && contains(text, "#iterations")) {
      if (runs_.empty() || !group().points.empty()) begin_untitled(line.number);
      forget_repeated_heading();
      columns_ = read_perftest_header(std::string(text));
    } else if (read_failure(text, line.number) || runs_.empty()) {
      return;
    } else if (const std::size_t device = text.find("Device ");
               device != std::string_view::npos && !columns_) {
      const Strings words = split(text.substr(device), " \t:");
      if (words.size() == 2) runs_.back().measurements[0].device = words[1];
    } else if (text.starts_with("local address") && !columns_) {
      address_ = text;
    } else if (text.starts_with("-----")) {
      if (!group().points.empty()) closed_ = true;
    } else if (columns_) {
      read_row(split(text, " \t"));
    }
  }

  std::vector<Run> finish() {
    end_run();
    return std::move(runs_);
  }

 private:
  Group& group() { return runs_.back().measurements[0].groups[0]; }

  void begin(Measurement measurement, std::size_t line) {
    end_run();
    measurement.groups = {Group{}};
    runs_.push_back({.source = runs_.empty() ? source_ : fmt::format("{}:{}", source_, line),
                     .line = line,
                     .tool = Tool::perftest});
    runs_.back().gpu_name = gpu_name_;
    runs_.back().measurements.push_back(std::move(measurement));
    columns_.reset();
    closed_ = false;
    earlier_address_ = std::exchange(address_, "");
  }

  /// The address holds a random number, so with the same one the heading before was this launch's too.
  void forget_repeated_heading() {
    if (runs_.size() < 2 || address_.empty() || address_ != std::exchange(earlier_address_, "")) return;
    const auto earlier = runs_.end() - 2;
    const Group& ended = earlier->measurements[0].groups[0];
    if (ended.points.empty() && ended.health != Health::failed) runs_.erase(earlier);
  }

  void read_title(std::string_view title, std::size_t line) {
    const Measurement measurement = perftest_case(title);
    // A server and a client that share a terminal each print the title.
    if (!runs_.empty() && group().points.empty() && group().health == Health::sound && !columns_ &&
        runs_.back().measurements[0].test == measurement.test) {
      return;
    }
    begin(measurement, line);
  }

  /// A further table under the same title, or a table whose title was not copied.
  void begin_untitled(std::size_t line) {
    begin(runs_.empty() ? Measurement{} : runs_.back().measurements[0], line);
  }

  bool read_failure(std::string_view text, std::size_t line) {
    if (!tells_of_failure(text)) return false;
    // A launch that fails early prints no title.
    if (runs_.empty() || closed_) begin({}, line);
    group().worsen(Health::failed, tr("perftest failed: {}", text.substr(0, 200)));
    return true;
  }

  void read_row(const Strings& words) {
    if (words.size() < 2 || !to_unsigned(words[0]) || !to_unsigned(words[1])) return;
    if (words.size() < std::max(columns_->count, columns_->value + 1)) {
      group().worsen(Health::unreliable, tr("the row for {} bytes is cut short", words[0]));
      return;
    }
    Point point{.bytes = *to_unsigned(words[0]),
                .value = to_number(words[columns_->value]).value_or(unknown) * columns_->factor};
    if (columns_->p99) point.p99_us = to_number(words[*columns_->p99]).value_or(unknown) * columns_->factor;
    if (!std::isfinite(point.value) || point.value < 0 || (columns_->latency && point.value == 0) ||
        columns_->latency != (runs_.back().measurements[0].test.is_latency())) {
      point.value = unknown;
      group().worsen(Health::unreliable, tr("the figure for {} bytes is not valid", words[0]));
    }
    if (columns_->message_rate && *columns_->message_rate < words.size()) {
      check_message_rate(point, words[*columns_->message_rate]);
    }
    group().points.push_back(point);
  }

  /// Size times message rate is the bandwidth again, in a unit that cannot be mistaken.
  void check_message_rate(const Point& point, const std::string& millions_per_s) {
    const double gb_per_million = static_cast<double>(point.bytes) / 1e3;
    const double implied = to_number(millions_per_s).value_or(unknown) * gb_per_million;
    const double slack =
        0.02 * point.value + rounding_of(millions_per_s) * gb_per_million + 0.01 * columns_->factor;
    if (!(std::abs(implied - point.value) > slack) || !group().doubt.empty()) return;
    group().doubt = tr("at {} the log prints {} GB/s, but its message rate gives {}",
                       format_size(point.bytes), format_figure(point.value), format_figure(implied));
    runs_.back().findings.push_back({FindingKind::inconsistent_input, runs_.back().source, group().doubt});
  }

  void end_run() {
    if (runs_.empty()) return;
    Group& ended = group();
    if (runs_.back().measurements[0].test.is(Role::unnamed) && ended.health != Health::failed) {
      ended.health = Health::sound;
      ended.worsen(Health::unreliable,
                   tr("the table has no title such as 'RDMA_Write BW Test' to say what it measured"));
    }
    if (ended.points.empty()) {
      ended.worsen(Health::unreliable,
                   tr("there are no result rows; for read and latency tests, give the client's output"));
    }
    if (!closed_) {
      ended.worsen(Health::unreliable,
                   tr("the table lacks its closing line: the run was killed or the log is cut off"));
    }
  }

  std::string source_;
  std::vector<Run> runs_;
  std::string gpu_name_;
  std::string address_;
  std::string earlier_address_;
  std::optional<PerftestColumns> columns_;
  bool closed_ = false;
};

}  // namespace

Measurement perftest_case(std::string_view title) {
  const std::string words = lower(title);
  const char* verb = contains(words, "write")  ? "write"
                     : contains(words, "read") ? "read"
                     : contains(words, "send") ? "send"
                                               : "atomic";
  // A bidirectional test adds the two directions, so a limit for one would pass at half the speed.
  return {.test = fmt::format("ib_{}_{}", verb, contains(words, "latency") ? "lat" : "bw"),
          .variant = contains(words, "bidirectional") ? "bidirectional" : ""};
}

std::vector<Run> import_perftest(std::string_view text, const std::string& source) {
  if (!contains_any(text, {"#iterations", " BW Test", " Latency Test"})) return {};
  PerftestParser parser(source);
  for_each_log_line(text, [&](const LogLine& line) { parser.read(line); });
  return parser.finish();
}

}  // namespace shakedown
