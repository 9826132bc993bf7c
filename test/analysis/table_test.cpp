#include <random>

#include "analysis/import/csv.h"
#include "analysis/report/document.h"
#include "test/support/catch.h"
#include "test/support/judged.h"
#include "test/support/scratch.h"

namespace shakedown {

TEST_CASE("a table gives the same results however it was saved") {
  using Change = std::function<std::string(const std::string&)>;
  const auto swap = [](const char* from, const char* to) {
    return Change([=](const std::string& text) { return replaced(text, from, to); });
  };
  const auto utf16 = [](const std::string& text) {
    std::string wide = "\xff\xfe";
    for (const char c : text) wide += {c, '\0'};
    return wide;
  };
  const std::vector<Change> separators{
      swap(",", ";"),
      swap(",", "\t"),
      swap(",", " , "),
      swap(",", "  "),
      swap(",", " | "),
      [](const std::string& text) { return replaced(replaced(text, ",", ";"), ".", ","); },
      [](const std::string& text) {
        return '"' + replaced(replaced(text, ",", "\",\""), "\n", "\"\n\"") + '"';
      }};
  const std::vector<Change> others{swap("allreduce", "All_Reduce"), swap("gpus_per_node", "GPUs/Node"),
                                   swap("\n", "\n\n"), swap("\n", "\r\n"), [](const std::string& text) {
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
    for (const Change& change : others) text = random() % 2 == 0 ? change(text) : text;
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
        ExitCode::incomplete);
  for (const char* rows :
       {"", "allreduce,2,1,\n", "allreduce,2,1,NaN\n", "allreduce,2,1,inf\n", "allreduce,2,1,-4\n"}) {
    CHECK(judge_text(header + rows).report.verdict == ExitCode::incomplete);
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

}  // namespace shakedown
