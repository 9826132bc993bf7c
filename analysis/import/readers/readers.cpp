#include "analysis/import/readers.h"

#include "analysis/import/nccl_tests/printed_run.h"

namespace shakedown {
namespace {

void add_runs(Inputs& found, std::vector<Run> runs) {
  std::ranges::move(runs, std::back_inserter(found.runs));
}

template <auto Import>
void read_with(const LogText& log, Inputs& found) {
  add_runs(found, Import(log.text, log.source));
}

}  // namespace

const std::vector<Reader>& text_readers() {
  static const std::vector<Reader> readers{
      {"nccl-tests",
       [](const LogText& log, Inputs& found) {
         add_runs(found, import_nccl_tests_text(log.text, log.source, log.hints));
       }},
      {"perftest", read_with<import_perftest>},
      {"dcgmi", read_with<import_dcgm_tables>},
      {"", [](const LogText& log, Inputs& found) { import_tables(log.text, log.source, found); }},
  };
  return readers;
}

std::string tools_that_are_read() {
  Strings tools;
  for (const Reader& reader : text_readers())
    if (!reader.tool.empty()) tools.push_back(reader.tool);
  return join(tools);
}

}  // namespace shakedown
