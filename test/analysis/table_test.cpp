#include <random>

#include "analysis/import/tables/csv.h"
#include "analysis/report/document.h"
#include "test/support/catch.h"
#include "test/support/judged.h"
#include "test/support/scratch.h"

namespace shakedown {

TEST_CASE("a table gives the same results however it was saved") {
  using Resave = std::function<std::string(const std::string&)>;
  const auto swap = [](const char* from, const char* to) {
    return Resave([=](const std::string& text) { return replaced(text, from, to); });
  };
  const auto utf16 = [](const std::string& text) {
    std::string wide = "\xff\xfe";
    for (const char c : text) wide += {c, '\0'};
    return wide;
  };
  const std::vector<Resave> separators{
      swap(",", ";"),
      swap(",", "\t"),
      swap(",", " , "),
      swap(",", "  "),
      swap(",", " | "),
      [](const std::string& text) { return replaced(replaced(text, ",", ";"), ".", ","); },
      [](const std::string& text) {
        return '"' + replaced(replaced(text, ",", "\",\""), "\n", "\"\n\"") + '"';
      }};
  const std::vector<Resave> others{swap("allreduce", "All_Reduce"),
                                   swap("alltoall", "\x1b[32malltoall\x1b[0m"),
                                   swap("gpus_per_node", "GPUs/Node"),
                                   swap("\n", "\n\n"),
                                   swap("\n", "\r\n"),
                                   [](const std::string& text) {
                                     return "Rack 7, \"final\" results\n\n" + text + "Measured on Friday\n";
                                   }};
  const std::string clean = fixture_text("collectives.csv");
  const auto outcome = [](const std::string& text) {
    return render_csv(judge_text(text, {.profile = "h100-pdf"}).report);
  };
  const std::string expected = outcome(clean);
  std::mt19937 random(7);
  for (std::size_t sample = 0; sample < 70; ++sample) {
    std::string text = separators[sample % separators.size()](clean);
    for (const Resave& change : others) text = random() % 2 == 0 ? change(text) : text;
    CAPTURE(text);
    REQUIRE(outcome(sample % 3 == 0   ? utf16(text)
                    : sample % 3 == 1 ? "\xef\xbb\xbf" + text
                                      : text) == expected);
  }
}

TEST_CASE("a number with two readings is settled by its table, or refused") {
  const auto read = [](const Strings& others, const std::string& cell) {
    NumberReader numbers;
    for (const std::string& other : others) numbers.learn(other);
    return numbers.read(cell);
  };
  CHECK(read({"47,29"}, "1,234") == 1.234);
  CHECK(read({"47,29"}, "1.234") == 1234);
  CHECK(read({"47.29"}, "1,234") == 1234);
  CHECK(read({}, "1.234") == 1.234);
  CHECK(read({}, "1 234,5") == 1234.5);
  CHECK_THROWS_WITH(read({}, "1,234"), says("could be 1234 or 1.234"));
  CHECK_THROWS_WITH(read({}, "1.2.3"), says("not a number"));
}

TEST_CASE("a table that could be misread is refused with the line and the cause") {
  const std::string header = "collective,nodes,gpus_per_node,busbw_gb_s\n";
  CHECK_THROWS_WITH(inputs_of(header + "allreduce,2,1,47,29\n"), says("line 2: '29' stands in no column"));
  CHECK_THROWS_WITH(inputs_of(header + "\nalreduce,2,1,47\n"), says("line 3: unknown test 'alreduce'"));
  CHECK_THROWS_WITH(inputs_of(header + "allreduce,2.5,1,47\n"), says("not a count"));
  CHECK_THROWS_WITH(inputs_of(header + "allreduce,2,1,\"47\n"), says("never closed"));
  CHECK_THROWS_WITH(inputs_of("collective,nodes,gpus_per_node,algbw\n"), says("no column 'busbw_gb_s'"));
  CHECK_THROWS_WITH(inputs_of("test,value,unit\nib_write_bw,49,gb/s\n"), says("bytes or bits"));
  CHECK_THROWS_WITH(inputs_of("test,shape,busbw (Gb/s),unit\nallreduce,2x8,400,GB/s\n"),
                    says("both GB/s and Gb/s"));
  CHECK(judge_text("test,shape,busbw,status\nallreduce,2x8,400,hung\n").report.verdict ==
        Verdict::incomplete);
  for (const char* rows :
       {"", "allreduce,2,1,\n", "allreduce,2,1,NaN\n", "allreduce,2,1,inf\n", "allreduce,2,1,-4\n"}) {
    CHECK(judge_text(header + rows).report.verdict == Verdict::incomplete);
  }
}

TEST_CASE("a row of units, a total and full-width characters are understood") {
  const Judged judged = judge_text(
      "collective,nodes,gpus_per_node,busbw\n,,,Gb/"
      "s\nａｌｌｒｅｄｕｃｅ，２，１，３８０．８\nTotal,2,1,380.8\n");
  CHECK(judged.result("allreduce 2x1").value == Approx(47.6));
}

TEST_CASE("rows with sizes are one sweep, in the unit that the header gives") {
  const Judged judged =
      judge_text("test,shape,size (MB),busbw (Gb/s),wrong\nalltoall,2x8,1024,320,0\nalltoall,2x8,16G,80,0\n");
  CHECK(judged.result("alltoall 2x8").value == 40);
  CHECK(judged.subjects("bandwidth_collapse") == Strings{"alltoall 2x8"});
}

TEST_CASE("a row is read or named, and the other rows stand") {
  const JudgeOptions sxm{"h100-sxm", Rails{8, 400}};
  const std::string header = "hosts,collective,shape,busbw_gb_s\n";
  const std::string good = "a b,allreduce,2x8,480\n";
  const auto verdict = [&](const std::string& text) { return judge_text(text, sxm).report.verdict; };
  CHECK(verdict(header + good + "#N/A,allreduce,2x8,1\n") == Verdict::fail);
  CHECK(verdict("c d,allreduce,2x8,1\n" + header + good) == Verdict::fail);
  CHECK(verdict(header + "c d,alreduce,2x8,480\nc d,allreduce,2x8,1\n") == Verdict::fail);
  for (const char* row : {"# c d,allreduce,2x8,1\n", "c d,alreduce,2x8,FAILED\n", "c d;allreduce;2x8;1\n",
                          "c d,allreduce,2x8,\"1\n", "c[2-1],allreduce,2x8,1\n"}) {
    CAPTURE(row);
    const Judged judged = judge_text(header + good + row, sxm);
    CHECK(judged.report.verdict == Verdict::incomplete);
    CHECK_THAT(judged.inputs->unreadable.at(0).english(), says("line 3"));
  }
  CHECK(verdict("allreduce 2x8 results, 26 Dec 2026\n" + header + good +
                "# exported by Ann, rack 7\nChecked, twice\n") == Verdict::pass);
}

TEST_CASE("a header that says gigabits is not read as gigabytes") {
  const auto value = [](const std::string& name) {
    return judge_text("test,shape," + name + "\nallreduce,2x8,480\n").report.results.at(0).value;
  };
  for (const char* name : {"busbw_Gb_s", "busbw Gb/s", "BusBW-Gbps", "value (Gb/s)", "总线带宽（Gb/s）"})
    CHECK(value(name) == 60);
  for (const char* name : {"busbw_gb_s", "BUSBW_GB_S", "Busbw_Gb_S", "busbw_GB_s"}) CHECK(value(name) == 480);
}

TEST_CASE("rows are one sweep only if they differ in nothing but size and figures") {
  const auto results = [](const std::string& column, const std::string& first, const std::string& second) {
    return judge_text(fmt::format(
                          "test,{},size,value,unit\nib_write_bw,{},8M,49,GB/s\nib_write_bw,{},64K,0.5,GB/s\n",
                          column, first, second))
        .report.results.size();
  };
  CHECK(results("client", "a", "c") == 2);
  CHECK(results("rack", "1", "2") == 2);
  CHECK(results("rack", "1", "1") == 1);
  CHECK(results("time (us)", "171", "131") == 1);
  // A smaller size that takes far longer than the peak's is a dip, which the peak must not hide.
  CHECK(judge_text("test,shape,size,busbw\nallreduce,2x8,4G,1\nallreduce,2x8,16G,480\n", {"h100-sxm"})
            .report.verdict == Verdict::fail);
}

TEST_CASE("Markdown may have several tables, emphasis and prose") {
  const std::string page =
      "# Rack 7\n\n| Name | Role | Room |\n|---|---|---|\n| Ann | tester | 12 |\n\n"
      "| **Collective** | Shape | Hosts | busbw (GB/s) |\n|:--|--|--|--:|\n| `all_reduce` | 2×8 | gpu[01-02] "
      "| **480** |\n\n"
      "Then, on Friday, the other two.\n\n"
      "| Hosts | Test | Shape | Value | Unit |\n|---|---|---|---|---|\n| *gpu03*, gpu04 | allreduce | 2x8 | "
      "__200__ | GB/s |\n";
  const Judged judged = judge_text(replaced(page, "*gpu03*, gpu04", "*gpu03, gpu04*"), {"h100-sxm"});
  CHECK(judged.hosts() == "gpu01, gpu02, gpu03 FAIL retest, gpu04 FAIL retest");
  CHECK(judged.inputs->unreadable.empty());
  CHECK(judge_text(page + "\n| Pair | Speed (GB/s) |\n|---|---|\n| e f | 3 |\n").inputs->unreadable.size() ==
        1);
}

TEST_CASE("hosts may be ranges, columns may be Chinese, and a name in another encoding is refused") {
  const Judged judged = judge_text(
      "集合通信,节点数,每节点GPU数,主机,总线带宽(GB/s)\nallreduce,3,8,gpu[01-02,07],350\n", {"h100-sxm"});
  CHECK(judged.hosts() == "gpu01, gpu02, gpu07");
  const std::string header = "test,shape,hosts,busbw\nallreduce,2x8,";
  CHECK_THAT(judge_text(header + "gpu[1-4],480\n").report.results[0].reason.english(),
             says("more hosts than the 2"));
  CHECK_THROWS_WITH(inputs_of(header + "a[0-999]b[0-999],480\n"), says("limit of 100000 hosts"));
  CHECK(judge_text(header + "xxx xxx,480\n").report.hosts.empty());
  const Judged garbled = judge_text(header + "\xbd\xda\xb5\xe3 b,480\n");
  CHECK(garbled.report.verdict == Verdict::incomplete);
  CHECK_THAT(garbled.inputs->unreadable.at(0).english(), says("not valid UTF-8") && says("encoding"));
  CHECK_THROWS_WITH(inputs_of("\xb2\xe2\xca\xd4,\xb9\xe6\xc4\xa3,\xb4\xf8\xbf\xed\nallreduce,2x8,480\n"),
                    says("encoding"));
}

TEST_CASE("a table may hold a node's figures, in rows or in columns") {
  const std::string rows =
      "host,gpu,test,value,unit\nn1,0,gemm_bf16,700,TFLOPS\nn1,1,GEMM "
      "BF16,690,TFLOPS\nn2,0,gemm_bf16,705,TFLOPS\n";
  CHECK(judge_text(rows + "n2,1,gemm_bf16,700,TFLOPS\n", {"h100-sxm"}).hosts() == "n1, n2");
  CHECK(judge_text(rows + "n2,1,gemm_bf16,400,TFLOPS\n", {"h100-sxm"}).hosts() == "n1, n2 FAIL repair");
  CHECK(judge_text(rows + "n2,1,gemm_bf16,400,TFLOPS\n").hosts() == "n1, n2 INCOMPLETE retest");
  CHECK(judge_text(rows, {"h100-sxm"}).host("n2").reasons == Strings{"gemm_bf16 covers 1 of 2 GPUs"});
  const std::string columns =
      "host,gemm_bf16 "
      "(TFLOPS),hbm_read,ecc_uncorrected\nn1,700,3000,0\nn2,700,2000,0\nn3,700,3000,1\nn4,700,,0\n";
  CHECK(judge_text(columns, {"h100-sxm"}).hosts() ==
        "n1, n2 FAIL repair, n3 FAIL reboot, n4 INCOMPLETE retest");
  CHECK(judge_text(rows, {.profile = "h100-sxm", .complete = true}).host("n1").status == Verdict::incomplete);
}

TEST_CASE("what stands beside a table's rows is not lost") {
  const std::string good = "collective,shape,hosts,size,busbw\nallreduce,2x8,a b,8G,480\n";
  const auto verdict = [](const std::string& text) { return judge_text(text, {"h100-sxm"}).report.verdict; };
  for (const char* line : {"c d,120\n", "c d,FAILED\n", "# c d failed to start\n",
                           "\n| Host | Status |\n|--|--|\n| a | FAIL |\n"}) {
    CAPTURE(line);
    CHECK(verdict(good + line) == Verdict::incomplete);
  }
  CHECK(verdict(good + "No run failed.\n") == Verdict::pass);
  CHECK(verdict("Unit: Gb/s\n" + good) == Verdict::fail);
  CHECK(verdict("Eight rails of 400 Gb/s\n" + good) == Verdict::pass);
  CHECK(verdict(good + "allreduce,2x8,a b,16G,480\nallreduce,2x8,a b,16G,300\n") == Verdict::fail);
  CHECK(verdict("collective,shape,algo,busbw\nallreduce,2x8,Ring,376\n") == Verdict::pass);
  CHECK(verdict("host,gemm_bf16,gemm_bf61\nn1,700,100\n") == Verdict::incomplete);
  CHECK(verdict("host,test,value\nn1,hbm_read,3050000\n") == Verdict::incomplete);
}

}  // namespace shakedown
