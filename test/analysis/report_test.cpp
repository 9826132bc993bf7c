#include "analysis/report/document.h"
#include "test/support/catch.h"
#include "test/support/judged.h"
#include "test/support/scratch.h"

namespace shakedown {

TEST_CASE("JSON has the promised keys, with null for what is unknown") {
  const Json json = parse_json(render_json(
      judge_file(fixture("collectives.csv"), {.profile = "h100-pdf", .rails = Rails{4, 400}}).report));
  CHECK(json.at("verdict") == "FAIL");
  const Json expected{{"test", "allreduce"},
                      {"nodes", 2},
                      {"gpus_per_node", 8},
                      {"variant", nullptr},
                      {"hosts", nullptr},
                      {"value", 353.85},
                      {"unit", "GB/s"},
                      {"threshold", 491.84},
                      {"ceiling", 375.0},
                      {"status", "FAIL"},
                      {"reason", "28.1% below 491.84 GB/s"}};
  for (const auto& field : expected.items()) CHECK(json.at("results").at(3).at(field.key()) == field.value());
  CHECK(json.at("results").at(8).at("threshold").is_null());
  CHECK(json.at("findings").at(0).at("kind") == "target_unreachable");
  CHECK(json.at("findings").at(0).at("subject") == "allreduce 2x8");
}

TEST_CASE("text from an input stays text in every format") {
  const Judged judged = judge_text(
      "test,from,to,device,value,unit\nib_write_bw,\"=cmd|'x'\",\"<img src=x>\n# "
      "[a](http://b)\",\x1b[2J\xff,1,GB/s\n",
      {.profile = "h100-pdf"});
  const std::string text = render_text(compose(judged.report), Language("en"));
  const std::string markdown = render_markdown(compose(judged.report), Language("en"));
  const std::string csv = render_csv(judged.report);
  const std::string json = render_json(judged.report);
  for (const std::string& output : {text, markdown, csv, json}) {
    CHECK(output.find_first_of("\x1b\xff") == std::string::npos);
  }
  CHECK_THAT(text, says("<img src=x>\\x0a# [a]"));
  CHECK_THAT(markdown, says(R"(=cmd\|'x', &lt;img src=x&gt;\\x0a# \[a\](http\://b))"));
  CHECK_THAT(csv, says(",'=cmd|'x' <img"));
  CHECK(split(csv, "\n").size() == 2);
  CHECK(parse_json(json).at("results").at(0).at("hosts").at(0) == "=cmd|'x'");
}

}  // namespace shakedown
