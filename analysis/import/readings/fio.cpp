// fio, as text or as the JSON that it prints, which has one member on each line.

#include "analysis/import/readings/readings.h"
#include "lib/core/units.h"
#include "lib/model/program_metrics.h"

namespace shakedown {
namespace {

/// "4096B", "4k", "1024KiB" or "1M", in bytes.
double block_bytes(std::string_view text) {
  const std::size_t unit = lower(text).find_first_of("kmg");
  return leading_number(text) * (unit == std::string::npos
                                     ? 1
                                     : std::pow(1024, std::string_view("kmg").find(lower(text)[unit]) + 1));
}

/// "1234MB/s" or "56.7k", whose prefixes are decimal.
double decimal_amount(std::string_view text) {
  const std::size_t unit = text.find_first_of("kMGT");
  return leading_number(text) *
         (unit == std::string::npos ? 1 : std::pow(1000, std::string_view("kMGT").find(text[unit]) + 1));
}

class FioReader final : public OutputReader {
 public:
  bool read(const LogLine& line) override {
    const std::string_view text = trim(line.body);
    if (text.starts_with("\"fio version\"")) {
      finish();
      in_json_ = true;
    }
    if (in_json_ && contains("\"{}[]", text.substr(0, 1))) return read_json(Field(text));
    if (text.starts_with("fio: ") && contains_any(text, {"io_u error", ", err=", "verify"}))
      return fail(text);
    if (contains(line.raw, ": (g=") && contains(text, "rw=")) {
      jobs_[std::string(line.stream)] =
          job_ = {std::string(after(text, "rw=")), block_bytes(after(text, "bs=(R) ", "-"))};
      return is_open_ = true;
    }
    if (contains(text, "(groupid=")) {
      if (const auto job = jobs_.find(std::string(line.stream)); job != jobs_.end()) job_ = job->second;
      if (leading_number(after(text, "err=", ":")) > 0) fail(text);
      return is_open_ = true;
    }
    if (!is_open_) return false;
    if (contains(text, ": IOPS=")) {
      count(contains(text, "write"), decimal_amount(after(text, "IOPS=")),
            decimal_amount(after(text, "/s (")));
    }
    if (text.starts_with("Run status group")) finish();
    return contains_any(text, {"=", "percentiles"});
  }

  void finish() override {
    for (const auto& [key, total] : std::exchange(totals_, {})) {
      const auto& [pattern, bytes, writes] = key;
      const bool is_random = pattern.starts_with("rand");
      const char* metric = writes        ? "checkpoint_write"
                           : is_random   ? "random_read"
                           : bytes < mib ? "stream_read"
                                         : "checkpoint_read";
      // Only the jobs that storage_check runs too are held to its limits.
      const bool is_ours = pattern == "randread" ? bytes == 4 * kib
                                                 : (pattern == "write" && bytes >= mib) ||
                                                       (pattern == "read" && bytes >= 128 * kib);
      const std::string job = fmt::format("{} of {:.0f} bytes", pattern, bytes);
      add(storage_test(metric), "", is_random && !writes ? total.first : total.second / 1e9,
          is_ours ? "" : "other_job", is_ours ? "" : job);
      add_no_faults({storage_test("storage_errors")});
    }
  }

 private:
  struct Job {
    std::string pattern = "read";
    double bytes = 4 * kib;
  };

  static const Test& storage_test(const char* name) { return *find_test(name, tests_of_our_programs()); }

  bool fail(std::string_view said) {
    add_fault(storage_test("storage_errors"), "", tr("fio says: {}", said.substr(0, 160)));
    return true;
  }

  /// The jobs of one run work at the same time.
  void count(bool writes, double operations, double bytes_per_s) {
    if (!(operations > 0)) return;
    auto& [all_operations, all_bytes] = totals_[{job_.pattern, std::fmax(job_.bytes, 0), writes}];
    all_operations += operations;
    all_bytes += bytes_per_s;
  }

  bool read_json(const Field& member) {
    if (member.key == "jobs") shared_ = job_;
    if (member.key == "jobname") job_ = shared_;
    if (member.key == "rw" || member.key == "readwrite") job_.pattern = member.value;
    if (member.key == "bs" || member.key == "blocksize") job_.bytes = block_bytes(member.value);
    if (member.key == "error" && leading_number(member.value) > 0)
      fail(fmt::format("error {}", member.value));
    if (has(Strings{"read", "write", "trim", "sync", "mixed"}, member.key)) direction_ = member.key;
    if (member.key == "bw") bytes_per_s_ = 1024 * leading_number(member.value);
    if (member.key == "iops" && (direction_ == "read" || direction_ == "write"))
      count(direction_ == "write", leading_number(member.value), bytes_per_s_);
    return true;
  }

  bool is_open_ = false;
  bool in_json_ = false;
  Job job_;
  Job shared_;
  std::map<std::string, Job> jobs_;
  std::string direction_;
  double bytes_per_s_ = 0;
  /// Operations and bytes in a second, by pattern, size of block and whether they write.
  std::map<std::tuple<std::string, double, bool>, std::pair<double, double>> totals_;
};

}  // namespace

std::unique_ptr<OutputReader> read_fio() { return std::make_unique<FioReader>(); }

}  // namespace shakedown
