#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "analysis/import/inputs.h"
#include "analysis/import/log_lines.h"
#include "analysis/model/run.h"
#include "lib/core/files/file.h"
#include "lib/model/dcgm.h"

namespace shakedown {

// One reader for each format. `source` is the input's name for the user.

struct LogText {
  std::string_view text;
  const std::string& source;
  const ImportHints& hints;
};

struct Reader {
  /// Whose output it reads.
  std::string tool;
  /// For `analyze --list inputs`, and so for the manual.
  std::string what;
  /// Adds nothing if the text holds nothing of its kind.
  void (*read)(const LogText& log, Inputs& found);
  /// Whether a line is its own, in a text where it has found a run.
  bool (*claims)(const LogLine& line);
};

const std::vector<Reader>& text_readers();
/// Those that are no tool's log, each with what is read of it.
std::vector<std::pair<std::string, std::string>> other_inputs();
/// "nccl-tests, perftest, dcgmi".
std::string tools_that_are_read();

/// A results file of any of our programs.
Run import_results_file(const Path& path, const std::string& source);

/// All that decoded text holds: every reader gets a look, since people paste several tools' output together.
/// Nothing at all if it is in no format that we know.
Inputs import_text(const std::string& text, const std::string& source, const ImportHints& hints);

/// Adds one host's results to `measurements`: one for each of DCGM's tests, with a group for each GPU.
/// The host has `gpus`; 0 if that is not known.
void add_dcgm_results(std::vector<Measurement>& measurements, const std::vector<DcgmResult>& results,
                      const Strings& hosts, std::size_t gpus);

/// What one of DCGM's messages of failure calls for.
Action dcgm_remedy(std::string_view message);

/// Saved output of `dcgmi diag -j`. Output that cannot be understood gives an ERROR result.
Run import_dcgm(std::string_view text, const std::string& source);

/// The same without -j: one run for each table in the text.
std::vector<Run> import_dcgm_tables(std::string_view text, const std::string& source);

/// One run for each table; none if the text is not perftest's.
std::vector<Run> import_perftest(std::string_view text, const std::string& source);

/// What --out_json writes. Throws if it is broken.
bool looks_like_perftest_json(std::string_view text);
Run import_perftest_json(std::string_view text, const std::string& source);

/// The test and the variant that a title such as "RDMA_Write BW Test" stands for.
Measurement perftest_case(std::string_view title);

bool looks_like_results_json(std::string_view text);

/// Reads the per-GPU results.json of a concurrency sweep. Where it has each process's rate, the totals are
/// computed again, and a difference is reported.
Run import_results_json(std::string_view text, const std::string& source);

/// Adds one run for all the tables in a text, as people save them, and names each row that it could not read.
/// Adds nothing if there is no table and no stray row.
void import_tables(std::string_view text, const std::string& source, Inputs& found);

/// Makes one measurement of the rows that have the same `row_key`.
void join_table_rows(std::vector<Run>& runs);

}  // namespace shakedown
