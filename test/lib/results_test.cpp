#include <fcntl.h>

#include "lib/cluster/ports.h"
#include "lib/results/create.h"
#include "lib/results/pack.h"
#include "lib/results/recorded_run.h"
#include "test/support/catch.h"
#include "test/support/judged.h"
#include "test/support/scratch.h"
#include "test/support/simulation.h"

namespace shakedown {
namespace {

/// One case on two hosts of two ranks, judged on correctness alone.
struct SmallRun {
  Scratch scratch;
  Path path = scratch / "results.h5";
  Manifest manifest = simulated_manifest(simulated_cluster({2, 2}, 2),
                                         "--nodes 2 --gpus 2 --pxn on --collectives allreduce -b 1G -e 4G");

  void write(const std::function<void(int rank, Entry&)>& tamper) const {
    simulate_run(path, manifest,
                 {[](const Case&, const std::vector<int>&) { return 100.0; },
                  [&](const Case&, int rank, Entry& entry) { tamper(rank, entry); },
                  {},
                  true});
  }

  [[nodiscard]] Judged run(const std::function<void(int rank, Entry&)>& tamper) const {
    write(tamper);
    return judged();
  }

  [[nodiscard]] Judged run_with_rank_3(const std::function<void(Entry&)>& tamper) const {
    return run([&](int rank, Entry& entry) {
      if (rank == 3) tamper(entry);
    });
  }

  [[nodiscard]] Judged judged() const {
    return judge_file(path, {.profile = scratch.put("empty.yaml", "name: empty")});
  }
};

void fail_as(Entry& entry, EventKind kind, std::uint64_t progress) {
  entry = {entry.event, {{"step", "timing"}, {"message", "why"}, {"stalled_s", 9.0}}, {}};
  entry.event.kind = kind;
  entry.event.progress = progress;
}

}  // namespace

TEST_CASE_METHOD(SmallRun, "a case is judged on its slowest rank") {
  const Judged outcome = run_with_rank_3([](Entry& entry) {
    for (Sample& sample : entry.samples) sample.time_us *= 1.25;
  });
  CHECK(outcome.report.verdict == Verdict::pass);
  const Result& result = outcome.result("allreduce 2x2");
  CHECK(result.value == Approx(80));
  CHECK(result.point->rank_spread == Approx(0.25));
  CHECK(result.point->mean_time_value == Approx(100 / 1.0625));
}

TEST_CASE_METHOD(SmallRun, "one wrong value fails, and nothing doubtful passes") {
  const auto verdict_if = [&](const std::function<void(Entry&)>& tamper) {
    return run_with_rank_3(tamper).report.verdict;
  };
  CHECK(verdict_if([](Entry& entry) { entry.samples[1].wrong = 1; }) == Verdict::fail);
  CHECK_THAT(judged().report.results[0].reason.english(),
             says("1 wrong value, first at 2 GiB on rank 3 (host node1, GPU 1"));
  CHECK(verdict_if([](Entry& entry) { entry.samples[0].time_us = unknown; }) == Verdict::incomplete);
  CHECK(verdict_if([](Entry& entry) { entry.samples[0].time_us = 0; }) == Verdict::incomplete);
  CHECK(verdict_if([](Entry& entry) { entry.samples[0].iterations = 0; }) == Verdict::incomplete);
  CHECK(verdict_if([](Entry& entry) { entry.samples.pop_back(); }) == Verdict::incomplete);
  CHECK(verdict_if([](Entry& entry) { entry.samples[2] = entry.samples[1]; }) == Verdict::incomplete);
  CHECK(verdict_if([](Entry& entry) { entry.event.kind = EventKind::not_run; }) == Verdict::incomplete);
}

TEST_CASE_METHOD(SmallRun, "no damaged byte of a rank's rows or text goes unnoticed") {
  REQUIRE(run([](int, Entry& entry) { entry.details = {{"cpus", "0-7"}}; }).report.verdict == Verdict::pass);
  const Layout layout = read_recorded_run(path).layout.value();
  const File file(path, O_RDWR);
  for (const auto& [start, length] :
       {std::pair{layout.samples_offset, sizeof(Sample)}, std::pair{layout.events_offset, sizeof(Event)},
        std::pair{layout.heap_offset, std::size_t{14}}}) {
    for (std::uint64_t offset = start; offset < start + length; offset += 3) {
      std::array<char, 1> byte{};
      REQUIRE(file.read_at(offset, byte) == 1);
      file.write_at(offset, std::array{static_cast<std::byte>(byte[0] ^ 4)});
      REQUIRE(judged().report.verdict == Verdict::incomplete);
      file.write_at(offset, std::as_bytes(std::span(byte)));
    }
  }
}

TEST_CASE_METHOD(SmallRun, "the cause of a failure is named, and not its victims") {
  const auto reason_if = [&](EventKind others, EventKind culprit, std::uint64_t progress) {
    return run([&](int rank, Entry& entry) {
             fail_as(entry, rank == 2 ? culprit : others, rank == 2 ? progress : 9);
           })
        .report.results[0]
        .reason;
  };
  const std::string culprit = "rank 2 (host node1, GPU 0 at 0000:10:00.0) ";
  CHECK(reason_if(EventKind::error, EventKind::crashed, 9) == culprit + "crashed while timing: why");
  CHECK(reason_if(EventKind::timed_out, EventKind::frozen, 9) == culprit + "hung while timing: why");
  CHECK(reason_if(EventKind::cancelled, EventKind::error, 9) == culprit + "failed while timing: why");
  CHECK(reason_if(EventKind::timed_out, EventKind::timed_out, 8) ==
        culprit + "hung while timing; the others were waiting further on");
  CHECK_THAT(reason_if(EventKind::timed_out, EventKind::timed_out, 9).english(),
             says("all 4 ranks hung while timing, none behind the others"));
}

TEST_CASE_METHOD(SmallRun, "a stray record of the highest round and group does not pass") {
  write([](int, Entry&) {});
  const RecordedRun recorded = read_recorded_run(path);
  const File file(path, O_RDWR);
  RankWriter(file, *recorded.layout, 1, recorded.used[1])
      .append({{.kind = EventKind::started, .trial = {0, ~0U, ~0U, 1}}, {}, {}});
  CHECK(judged().report.verdict == Verdict::incomplete);
}

TEST_CASE_METHOD(SmallRun, "running out of reserved space is an error that the file remembers") {
  write([](int, Entry&) {});
  const RecordedRun recorded = read_recorded_run(path);
  const File file(path, O_RDWR);
  RankWriter writer(file, *recorded.layout, 1, recorded.used[1]);
  CHECK_THROWS_WITH(writer.append({{.kind = EventKind::completed}, std::string(mib, 'x'), {}}),
                    says("no room left for rank 1"));
  CHECK(judged().report.verdict == Verdict::incomplete);
  CHECK_THAT(judged().report.missing.at(0).english(), says("ran out of reserved space"));
}

TEST_CASE_METHOD(SmallRun, "a packed file holds the same, and one that cannot be verified is left alone") {
  write([](int rank, Entry& entry) {
    entry.details = {{"cpus", std::string(900 * static_cast<std::size_t>(rank), '7')}};
  });
  const RecordedRun before = read_recorded_run(path);
  const double value = judged().report.results[0].value;
  const std::uintmax_t reserved = std::filesystem::file_size(path);
  std::vector<Extent> too_far = before.used;
  ++too_far[2].samples;
  CHECK_THROWS_WITH(pack_results_file(path, manifest, too_far), says("bad checksum"));
  CHECK(std::filesystem::file_size(path) == reserved);

  pack_results_file(path, manifest, before.used);
  CHECK(std::filesystem::file_size(path) < reserved / 20);
  for (const bool packed : {true, false}) {
    const RecordedRun after = read_recorded_run(path);
    CHECK(after.layout.has_value() != packed);
    CHECK(Json(after.used) == Json(before.used));
    CHECK(judged().report.verdict == Verdict::pass);
    CHECK(judged().report.results[0].value == value);
    unpack_results_file(path, after);
  }
  CHECK(list_folder(scratch.root()) == Strings{"empty.yaml", "results.h5"});
}

TEST_CASE_METHOD(SmallRun, "an earlier file and its evidence are moved aside") {
  scratch.put("results.h5", "first");
  scratch.put("results.h5.evidence/log", "its log");
  scratch.put("results.1.h5", "older");
  CHECK(create_results_file(path, manifest, {}).moved_aside == scratch / "results.2.h5");
  CHECK(read_system_file(scratch / "results.2.h5") == "first");
  CHECK(read_system_file(scratch / "results.2.h5.evidence/log") == "its log");
  CHECK(read_system_file(scratch / "results.1.h5") == "older");
  CHECK(judged().report.results[0].reason == "not run");
  CHECK_THROWS_WITH(create_results_file(scratch.root(), manifest, {}), says("not a regular file"));
}

TEST_CASE_METHOD(SmallRun, "a file that is cut short is unreadable") {
  write([](int, Entry&) {});
  std::filesystem::resize_file(path, std::filesystem::file_size(path) / 2);
  CHECK_THROWS_WITH(read_recorded_run(path), says("truncated file"));
}

}  // namespace shakedown
