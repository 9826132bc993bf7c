#include "analysis/import/readers.h"

#include "analysis/import/nccl_tests/printed_run.h"
#include "analysis/import/readings/readings.h"

namespace shakedown {
namespace {

void add_runs(Inputs& found, std::vector<Run> runs) {
  std::ranges::move(runs, std::back_inserter(found.runs));
}

template <auto Import>
void read_with(const LogText& log, Inputs& found) {
  add_runs(found, Import(log.text, log.source));
}

bool is_a_row(const LogLine& line) {
  return leading_number(line.text) >= 0 || trim(line.text).starts_with('#');
}

bool is_of_perftest(const LogLine& line) { return is_a_row(line) || contains_any(line.raw, {" : ", "\t: "}); }

bool is_in_a_box(const LogLine& line) { return contains(line.raw, "|"); }

}  // namespace

const std::vector<Reader>& text_readers() {
  static const std::vector<Reader> readers{
      {"nccl-tests", "The text of any collective since 2019, the JSON of `-J`, and `NCCL_DEBUG=INFO` lines",
       [](const LogText& log, Inputs& found) {
         add_runs(found, import_nccl_tests_text(log.text, log.source, log.hints));
       },
       is_a_row},
      {"perftest",
       "The bandwidth and latency tables of the write, read, send and atomic tests, and the file of "
       "`--out_json`",
       read_with<import_perftest>, is_of_perftest},
      {"dcgmi", "The table of `dcgmi diag` and the JSON of `-j`, from DCGM 3 and 4",
       read_with<import_dcgm_tables>, is_in_a_box},

  };
  return readers;
}

std::vector<std::pair<std::string, std::string>> other_inputs() {
  return {
      {"Shakedown",
       "Results files, run folders and bundles of any release, and the `results.json` of a concurrency "
       "sweep"},
      {"Tables", "Figures of collectives, RDMA tests and single GPUs, as CSV, Markdown or aligned text"},
      {"Topologies",
       "`ibnetdiscover`, `iblinkinfo`, `ibqueryerrors`, `dump_fts`, LLDP, and Slurm's topology"},
      {"A job that hung", "PyTorch's watchdog messages and flight-recorder dumps, and NCCL's RAS report"}};
}

std::string tools_that_are_read() {
  Strings tools;
  for (const Reader& reader : text_readers()) tools.push_back(reader.tool);
  for (const OutputFormat& format : output_formats()) add_once(tools, format.tool);
  return join(tools);
}

}  // namespace shakedown
