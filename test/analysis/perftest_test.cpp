#include "test/support/catch.h"
#include "test/support/judged.h"
#include "test/support/scratch.h"

namespace shakedown {

TEST_CASE("perftest's MB is a mebibyte, and its Gb is decimal") {
  const std::string log = fixture_text("perftest.log");
  const Judged judged = judge_text(log);
  CHECK(judged.result("ib_write_bw mlx5_0").value == Approx(48.234496));
  CHECK(judged.result("ib_read_lat mlx5_1").value == 3.2);
  CHECK(judged.result("ib_read_lat mlx5_1").point->p99_us == 3.9);
  CHECK(judge_text(replaced(replaced(log, "MB/sec", "Gb/sec"), "46000.00", "392.00"))
            .result("ib_write_bw mlx5_0")
            .value == 49);
}

TEST_CASE("perftest output that proves nothing does not pass") {
  const std::string log = fixture_text("perftest.log");
  const auto first = [](const std::string& text) {
    return judge_text(text, {.profile = "h100-pdf"}).report.results.at(0).status;
  };
  CHECK(first(log) == Status::pass);
  CHECK(first(replaced(log, "46000.00", "460000.00")) == Status::error);
  CHECK(first("Couldn't connect to 10.0.0.2:18515\n" + log) == Status::fail);
  CHECK(first(log.substr(0, log.find(" #bytes"))) == Status::error);
  CHECK(first(log.substr(0, log.find("0.736000"))) == Status::error);
  CHECK(first(log.substr(log.find(" #bytes"))) == Status::error);
  CHECK(first(replaced(log, " 65536 ", " Completion with error at client\n 65536 ")) == Status::fail);
  CHECK(first(replaced(log, "Write BW", "Write Bidirectional BW")) == Status::evidence);
}

TEST_CASE("the message rate tells the unit of perftest's JSON") {
  const auto result = [](const std::string& title, const std::string& fields) {
    const Judged judged = judge_text(fmt::format("{{\n\"test_info\": {{\n\"test\": \"{}\",\n\"Device\": "
                                                 "\"mlx5_0\"\n}},\n\"results\": {{\n{}\n}}\n}}\n",
                                                 title, fields),
                                     {.profile = "h100-pdf"});
    return std::pair(judged.report.results.at(0).status, std::round(10 * judged.report.results.at(0).value));
  };
  const std::string rate = R"("MsgSize": 65536, "MsgRate": 0.732422, )";
  CHECK(result("RDMA_Write_BW_Test", rate + R"("BW_average": 384.00)") == std::pair(Status::pass, 480.0));
  CHECK(result("RDMA_Write_BW_Test", rate + R"("BW_average": 45776.37,)") == std::pair(Status::pass, 480.0));
  CHECK(result("RDMA_Write_BW_Test", replaced(rate, "65536", "65536.0") + R"("BW_average": 384)").first ==
        Status::pass);
  CHECK(result("RDMA_Write_BW_Test", rate + R"("BW_average": 48.00)").first == Status::error);
  CHECK(result("RDMA_Write_BW_Test", R"("bw_avg": 384.00)").first == Status::error);
  CHECK(result("RDMA_Write_Bidirectional_BW_Test", rate + R"("BW_average": 384.00)").first ==
        Status::evidence);
  CHECK(result("RDMA_Read_Latency_Test", R"("MsgSize": 2, "t_avg": 4.10)") == std::pair(Status::fail, 41.0));
  CHECK_THROWS_WITH(inputs_of(R"({"test_info": {"test": "RDMA_Write_BW_Test"}, "results": {"Msg)"),
                    says("cut off"));
}

}  // namespace shakedown
