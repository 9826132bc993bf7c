#include "test/support/catch.h"
#include "test/support/judged.h"
#include "test/support/nccl_tests_log.h"
#include "test/support/scratch.h"

namespace shakedown {
namespace {

/// From rows such as "memory|Pass"; a row with no bar is a category.
std::string dcgm_table(const Strings& rows, const std::string& tag = "") {
  const std::string rule = tag + "+---------------------------+--------------------------------+\n";
  std::string table = rule + tag + "| Diagnostic                | Result                         |\n" +
                      replaced(rule, "-", "=");
  for (const std::string& row : rows) {
    const std::size_t bar = row.find('|');
    table += tag + (bar == std::string::npos
                        ? fmt::format("|-----  {}  --------+----------|\n", row)
                        : fmt::format("| {:25} | {:30} |\n", row.substr(0, bar), row.substr(bar + 1)));
  }
  return table + rule;
}

TEST_CASE("dcgmi's table of version 4 names the GPU that failed") {
  const std::string table = dcgm_table({"Metadata", "DCGM Version|4.2.3", "Deployment", "software|Pass",
                                        "|GPU0: Pass", "Integration", "pcie|Fail", "|GPU0: Pass",
                                        "|GPU1: Fail", "Warning: GPU1|The link runs at", "|half its width"});
  const Judged judged = judge_text(NcclTestsLog{.busbw_gb_s = {480}}.text() + table);
  CHECK(judged.report.verdict == Verdict::fail);
  CHECK(judged.result("dcgm pcie").group->gpus == std::vector{1});
  CHECK_THAT(judged.result("dcgm pcie").reason.english(), says("The link runs at half its width"));
  CHECK(judged.result("allreduce 2x8").status == Status::pass);
}

TEST_CASE("dcgmi's table passes only if it is whole, and its hardware tests passed") {
  const auto verdict = [](const Strings& rows) { return judge_text(dcgm_table(rows)).report.verdict; };
  CHECK(verdict({"Hardware", "GPU Memory|Pass - All", "Info|GPU 0 allocated 98%", "|of its memory",
                 "EUD Test|Skip - All"}) == Verdict::pass);
  CHECK(verdict({"Hardware", "GPU Memory|Pass - GPUs: 0, 2,", "|3", "|Fail - GPU: 1"}) == Verdict::fail);
  CHECK(verdict({"Hardware", "memory|Fail", "|GPU0: Pass"}) == Verdict::fail);
  CHECK(verdict({"Deployment", "Error|GPU 3 has remappings pending"}) == Verdict::fail);
  for (const char* status : {"Skip - All", "Warn - GPU: 0", "Fine"}) {
    CHECK(verdict({"Hardware", "GPU Memory|Pass - All", std::string("Diagnostic|") + status}) ==
          Verdict::incomplete);
  }
  CHECK(verdict({"Deployment", "Denylist|Pass"}) == Verdict::incomplete);
  CHECK(verdict({"Metadata", "GPU Device IDs Detected|2330, 2330", "Hardware", "memory|Pass",
                 "|GPU0: Pass"}) == Verdict::incomplete);
  const std::string whole = dcgm_table({"Hardware", "GPU Memory|Pass - All"});
  CHECK(judge_text(whole.substr(0, whole.rfind("\n+-"))).report.verdict == Verdict::incomplete);
}

TEST_CASE("dcgmi's tables that pdsh has mixed go to their hosts") {
  const Strings good = split(dcgm_table({"Hardware", "memory|Pass", "|GPU0: Pass"}, "n1: "), "\n");
  const Strings bad = split(dcgm_table({"Hardware", "memory|Fail", "|GPU0: Fail"}, "n2: "), "\n");
  std::string mixed;
  for (std::size_t line = 0; line < good.size(); ++line) mixed += good[line] + "\n" + bad[line] + "\n";
  CHECK(judge_text(mixed).hosts() == "n1, n2 FAIL repair");
  const auto banner = [](const std::string& hosts) {
    return "---------------\n" + hosts + "\n---------------\n";
  };
  CHECK(judge_text(banner("n[1-2] (2)") + dcgm_table({"Hardware", "memory|Pass"}) + banner("n3") +
                   dcgm_table({"Hardware", "memory|Fail"}))
            .hosts() == "n1, n2, n3 FAIL repair");
}

}  // namespace
}  // namespace shakedown
