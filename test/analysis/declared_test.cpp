// Metrics that only a results file declares.

#include "analysis/import/results/check_cases.h"
#include "lib/model/profile/profile_file.h"
#include "test/support/catch.h"
#include "test/support/simulation.h"

namespace shakedown {

namespace {

Tests disk_metrics() {
  return {Test(Metric{.name = "disk", .sense = BetterDirection::none, .item = "disk", .program = "storage"}),
          Test(Metric{.name = "seek",
                      .unit = "ms",
                      .sense = BetterDirection::less,
                      .item = "disk",
                      .program = "storage"})};
}

/// The worst health among the measurements of one rank that read 5 ms, and then did `more`.
Health health_after(const std::function<void(Trial&)>& more) {
  const Manifest manifest{.cluster = simulated_cluster({1, 1}, 1)};
  const Case planned{.test = "disk", .series = {"seek", "scratch"}, .readings = true, .item = "disk"};
  Trial trial{.readings = {{.value = 5}}};
  more(trial);
  const Tests declared = disk_metrics();
  CheckImporter importer(manifest, declared);
  REQUIRE(importer.add(planned, {{0, {0}, &trial}}));
  Health worst = Health::sound;
  for (const Measurement& measurement : importer.finish())
    worst = std::max(worst, measurement.groups.at(0).health);
  return worst;
}

}  // namespace

TEST_CASE("what a declared check reports under no metric's name still counts") {
  CHECK(health_after([](Trial&) {}) == Health::sound);
  CHECK(health_after([](Trial& trial) { trial.notes[0].faults["sda"] = "it is gone"; }) == Health::failed);
  CHECK(health_after([](Trial& trial) { trial.notes[0].skipped["sdb"] = "it is busy"; }) == Health::not_run);
  CHECK(health_after([](Trial& trial) { trial.readings.push_back({.series = 1, .wrong = 3}); }) ==
        Health::failed);
}

TEST_CASE("a profile takes a test on trust only until its program can confirm it") {
  const Declarations storage{disk_metrics(), {"storage"}};
  const auto read = [](const std::string& limit, const Declarations& declared = {}) {
    return parse_profile("limits: [{" + limit + "}]", "site.yaml", declared);
  };
  const std::string seek = "test: seek, max: 9, unit: ms";
  CHECK(read("program: storage, " + seek).limits.at(0).selector.undeclared);
  CHECK_FALSE(read(seek, storage).limits.at(0).selector.undeclared);
  CHECK(parse_profile(to_yaml(read("program: storage, " + seek)), "stored", storage).limits.at(0).value == 9);

  CHECK_THROWS_WITH(read(seek), says("unknown test 'seek'"));
  CHECK_THROWS_WITH(read("program: nccl_matrix, " + seek), says("unknown test 'seek'"));
  CHECK_THROWS_WITH(read("program: storage, test: seak, max: 9, unit: ms", storage),
                    says("unknown test 'seak'"));
  CHECK_THROWS_WITH(read("program: storrage, " + seek, storage), says("unknown program 'storrage'"));
  CHECK_THROWS_WITH(read("program: node_chek, test: [hbm_read, typo], min: 1, unit: GB/s"),
                    says("unknown program"));
  CHECK_THROWS_WITH(read("program: storage, test: seek, min: 9, unit: ms", storage),
                    says("its limit is a 'max'"));
  CHECK_THROWS_WITH(parse_profile("required_items: [disk]", "site.yaml", storage), says("unknown item"));
}

TEST_CASE("a declared name or unit cannot carry markup into a report") {
  CHECK_THROWS_WITH(Test(Metric{"=cmd()", "", BetterDirection::more}), says("is no metric"));
  CHECK_THROWS_WITH(Test(Metric{"speed", "<b>", BetterDirection::more}), says("is no metric"));
}

}  // namespace shakedown
