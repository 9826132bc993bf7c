// Feeds one reader, chosen by FUZZ_READER, and then everything downstream of it. An Error is a right answer;
// anything else that escapes is a fault. See test/fuzz/run.

#include <fcntl.h>

#include <cstring>

#include "analysis/report/document.h"
#include "lib/core/files/text_file.h"
#include "lib/core/process/process.h"
#include "lib/model/profile/profile_file.h"
#include "lib/results/create.h"
#include "test/support/judged.h"
#include "test/support/scratch.h"
#include "test/support/simulation.h"

namespace shakedown {
namespace {

void report_on(Inputs inputs) {
  if (inputs.runs.empty()) return;
  // Short, since it is parsed for every input.
  static const Scratch scratch;
  static const Path profile =
      scratch.put("p.yaml", "limits: [{test: [allreduce, alltoall, ib_write_bw], min: 47, unit: GB/s}]");
  const Judged judged = judge_inputs(std::move(inputs), {.profile = profile, .rails = Rails{4, 400}});
  render_json(judged.report);
  render_csv(judged.report);
  static const Language chinese("zh");
  const Document document = compose_handover(judged.report);
  render_markdown(document, chinese);
  if (const std::string page = render_html(document, judged.report.verdict, chinese);
      page.find("<script") != page.rfind("<script")) {
    throw std::logic_error("a script reached the page");
  }
  if (contains(render_text(compose(judged.report), Language("en")), "\x1b")) {
    throw std::logic_error("an escape reached the terminal");
  }
}

/// Any bytes as rows, with true checksums: random ones would never get past the first check.
void read_rows(std::string_view bytes) {
  static const Scratch scratch;
  static const Manifest manifest = simulated_manifest(simulated_cluster({3, 2}, 2), "--locate -b 1K -e 4K");
  std::filesystem::remove(scratch / "r.h5");
  const Layout layout = create_results_file(scratch / "r.h5", manifest, {}).layout;
  const File file(scratch / "r.h5", O_RDWR);
  std::vector<RankWriter> writers;
  for (std::uint32_t rank = 0; rank < 6; ++rank) writers.emplace_back(file, layout, rank);
  for (; bytes.size() >= sizeof(Event) + sizeof(Sample);
       bytes.remove_prefix(sizeof(Event) + sizeof(Sample))) {
    Entry entry{{}, {}, {Sample{}}};
    std::memcpy(static_cast<void*>(&entry.event), bytes.data(), sizeof(Event));
    std::memcpy(static_cast<void*>(entry.samples.data()), bytes.data() + sizeof(Event), sizeof(Sample));
    writers[entry.event.rank % writers.size()].append(entry);
  }
  report_on(read_inputs({scratch / "r.h5"}, {}));
}

void read_with(const std::string& reader, const std::string& bytes) {
  if (reader == "rows") return read_rows(bytes);
  if (reader == "profile") {
    to_yaml(parse_profile(decode_text(bytes), "fuzz"));
  } else if (reader == "sweep") {
    Sweep().configure(Setting::parse(decode_text(bytes), "fuzz"));
  } else if (reader == "archive" || reader == "dump") {
    static const Scratch scratch;
    report_on(read_inputs({scratch.put("a_1", bytes)}, {}));
  } else {
    report_on(inputs_of(bytes));
  }
}

}  // namespace
}  // namespace shakedown

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const std::string reader = shakedown::process_environment()["FUZZ_READER"];
  try {
    shakedown::read_with(reader, std::string(reinterpret_cast<const char*>(data), size));
  } catch (const shakedown::Error&) {
    return 0;
  }
  return 0;
}
