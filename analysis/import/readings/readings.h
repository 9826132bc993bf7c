#pragma once

#include <memory>

#include "analysis/import/log_lines.h"
#include "analysis/model/run.h"

// Readings are what other tools say of a host, in the metrics of our own checks. Bad ones count against the
// host. Good ones meet no requirement.

namespace shakedown {

/// Reads what one tool printed on one host.
class OutputReader {
 public:
  OutputReader() = default;
  OutputReader(const OutputReader&) = delete;
  OutputReader& operator=(const OutputReader&) = delete;
  virtual ~OutputReader() = default;

  /// Returns whether the line is the tool's. It is given every line of the host that is not blank.
  virtual bool read(const LogLine& line) = 0;
  /// After the last line.
  virtual void finish() {}

  /// Its groups have no hosts yet.
  Run run{.tool = Tool::readings};

 protected:
  /// `part` is a port or a GPU, or empty for the host. No limit applies to a figure with a `variant`.
  Group& add(const Test& test, const std::string& part, double value, const std::string& variant = "",
             const std::string& label = "");
  /// Counts one more, for a test of which there should be none.
  void add_fault(const Test& test, const std::string& part, const Message& what,
                 std::optional<Action> remedy = {});
  /// Records a 0 for each test that has no reading yet. That is what closes a fault of an earlier look.
  void add_no_faults(const Tests& tests);
  /// What withholds a pass and fails nobody.
  void add_doubt(const Test& test, const std::string& part, const Message& what);
  /// A counter whose age is not known.
  void add_port_errors(const std::string& port, double errors, double times_down);
};

struct OutputFormat {
  std::string tool;
  /// For `analyze --list inputs`, and so for the manual.
  std::string what;
  /// A text that has none of these holds none of its output.
  Strings signs;
  std::unique_ptr<OutputReader> (*start)();
};

std::unique_ptr<OutputReader> read_kernel_log();
std::unique_ptr<OutputReader> read_smi_table();
std::unique_ptr<OutputReader> read_smi_query();
std::unique_ptr<OutputReader> read_smi_nvlinks();
std::unique_ptr<OutputReader> read_ibstat();
std::unique_ptr<OutputReader> read_perfquery();
std::unique_ptr<OutputReader> read_mlxlink();
std::unique_ptr<OutputReader> read_gpu_burn();
std::unique_ptr<OutputReader> read_dcgm_health();
std::unique_ptr<OutputReader> read_nvbandwidth();
std::unique_ptr<OutputReader> read_fio();
std::unique_ptr<OutputReader> read_mpi_benchmarks();
std::unique_ptr<OutputReader> read_hpl();

const std::vector<OutputFormat>& output_formats();

/// Adds a run for each tool and host in the text, and marks the lines that they read, by their numbers.
void import_readings(std::string_view text, const std::string& source, std::vector<Run>& runs,
                     std::vector<bool>& claimed);

/// What takes all the inputs: the hosts that files are named after, the GPUs' numbers, and comparing hosts.
void settle_readings(Inputs& inputs);

/// Keeps a long kernel log small as it is read, by leaving out the lines that would change nothing.
class KernelLogFilter {
 public:
  /// Filters the whole lines that were added to `text` since the last call.
  void apply(std::string& text);

 private:
  std::size_t done_ = 0;
  std::map<std::string, int, std::less<>> repeats_;
};

/// The host's field of a line of syslog or the journal; empty for any other line.
std::string_view syslog_host(std::string_view line);

/// "GPU 3", by its number or else by its PCI address.
std::string gpu_part(std::string_view number_or_address);
/// "0000:9a:00", from any of the ways in which the driver writes it.
std::string short_pci_address(std::string_view address);

}  // namespace shakedown
