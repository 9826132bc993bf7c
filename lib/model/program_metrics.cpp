#include "lib/model/program_metrics.h"

namespace shakedown {

std::vector<Metric> storage_metrics(bool together) {
  const Advice advice =
      together
          ? Advice{stored_text("the storage servers, their network, or one slow host"),
                   stored_text("Compare each host's own figures, and then ask the storage's vendor")}
          : Advice{stored_text("this host's mount or its link to the storage, or else the storage itself"),
                   stored_text("Compare its mount options and its storage link with a good node's")};
  std::vector<Metric> metrics{{"checkpoint_write", "GB/s", BetterDirection::more},
                              {"checkpoint_read", "GB/s", BetterDirection::more},
                              {"stream_read", "GB/s", BetterDirection::more},
                              {"random_read", "IOPS", BetterDirection::more},
                              {"small_file_write", "files/s", BetterDirection::more},
                              {"small_file_read", "files/s", BetterDirection::more},
                              {"small_file_remove", "files/s", BetterDirection::more},
                              {"storage_errors", "", BetterDirection::none}};
  for (Metric& metric : metrics) metric.name += together ? "_all" : "";
  if (together) {
    metrics.push_back({"checkpoint_save_time", "s", BetterDirection::less});
    metrics.push_back({"checkpoint_restore_time", "s", BetterDirection::less});
  }
  // The storage is as likely at fault as the host, so none is sent for repair.
  for (Metric& metric : metrics) {
    metric.advice = advice;
    metric.remedy = Action::retest;
  }
  return metrics;
}

std::vector<Metric> soak_metrics() {
  const Advice load{stored_text("heat, power, a cable or another job, at the time that is named"),
                    stored_text("Read that host's kernel log and its switch's counters for that minute")};
  const Advice data{stored_text("a GPU, an adapter or memory that fails when it is hot"),
                    stored_text("Run node_check on that host, and have the part replaced")};
  return {{"soak_duration", "s", BetterDirection::coverage, load, Action::retest},
          {"soak_fabric", "GB/s", BetterDirection::more, load},
          {"soak_inside", "GB/s", BetterDirection::more, load},
          {"soak_tflops", "TFLOPS", BetterDirection::more, load},
          {"soak_temperature", "C", BetterDirection::less, load, Action::repair, true},
          {"soak_memory_temperature", "C", BetterDirection::less, load, Action::repair, true},
          {"soak_throttled", "%", BetterDirection::less, load, Action::repair, true},
          {"soak_dips", "", BetterDirection::none, load, Action::retest},
          {"soak_wrong_values", "", BetterDirection::none, data},
          {"soak_wrong_products", "", BetterDirection::none, data},
          {"soak_xids", "", BetterDirection::none, load, Action::reboot, true},
          {"soak_flaps", "", BetterDirection::none, load, Action::repair, true},
          {"soak_link_errors", "", BetterDirection::none, load, Action::repair, true}};
}

const Tests& tests_of_our_programs() {
  static const Tests tests = [] {
    Tests all;
    for (auto [program, metrics] : {std::pair{"storage_check", storage_metrics(false)},
                                    {"storage_check", storage_metrics(true)},
                                    {"soak_check", soak_metrics()}}) {
      for (Metric& metric : metrics) {
        metric.program = program;
        all.emplace_back(metric);
      }
    }
    return all;
  }();
  return tests;
}

}  // namespace shakedown
