#include "bench/node/node.h"

#include "lib/model/xid.h"
#include "test/support/catch.h"

namespace shakedown {

namespace {

TEST_CASE("the kernel log's Xids count for their own GPU, unless a program caused them") {
  const std::string log =
      "<4>[  9.1] NVRM: Xid (PCI:0000:5d:00): 31, pid=77, Ch 00000008, MMU Fault\n"
      "<4>[ 12.5] NVRM: Xid (PCI:0000:5D:00): 79, pid='<unknown>', GPU has fallen off the bus.\n"
      "<4>[ 12.6] NVRM: Xid (PCI:0000:5d:00): 79, again\n"
      "<4>[ 13.0] NVRM: Xid (PCI:0000:9a:00): 48, An uncorrectable double bit error\n"
      "<6>[ 14.0] something else): 63\n";
  CHECK(logged_xids(log, "0000:5d:00.0").faults == Strings{"Xid 79"});
  CHECK(logged_xids(log, "0000:18:00.0").faults.empty());
}

TEST_CASE("an Xid weighs what NVIDIA's catalogue says") {
  const auto weight_of = [](const std::string& rest) {
    const LoggedXids xids = logged_xids("NVRM: Xid (PCI:0000:5d:00): " + rest, "0000:5d:00.0");
    return !xids.faults.empty()     ? name_of(xids.action)
           : !xids.warnings.empty() ? "warning"
           : !xids.unclear.empty()  ? "unclear"
                                    : "nothing";
  };
  const auto [rest, weight] = GENERATE(table<std::string, std::string>(
      {{"32, pid=1", "nothing"},
       {"69, pid=1", "nothing"},
       {"137, TLC RX", "warning"},
       {"94, Contained", "warning"},
       {"119, Timeout", "reboot"},
       {"48, DBE", "reboot"},
       {"64, Row Remapper", "repair"},
       {"145, RLW_SRC_TRACK Nonfatal XC0 i0 Link 02", "warning"},
       {"149, NETIR_LINK_EVT Fatal XC0 i0 Link 02", "reboot"},
       {"154, GPU recovery action changed from 0x0 (None) to 0x1 (GPU Reset Required)", "reboot"},
       {"154, GPU recovery action changed from 0x1 (GPU Reset Required) to 0x0 (None)", "warning"},
       {"142, x", "unclear"},
       {"999, x", "unclear"}}));
  CAPTURE(rest);
  CHECK(weight_of(rest) == weight);
}

TEST_CASE("an NVSwitch's messages are told apart by their severity") {
  const std::string log =
      "nvidia-nvswitch3: SXid (PCI:0000:c1:00.0): 20034, Fatal, Link 30 LTSSM Fault Up\n"
      "nvidia-nvswitch3: SXid (PCI:0000:c1:00.0): 20034, Severity 1 Engine instance 30\n"
      "nvidia-nvswitch0: SXid (PCI:0000:05:00.0): 12028, Non-fatal, Link 32 egress non-posted PRIV error\n";
  CHECK(switch_xids(log, true) == Strings{"SXid 20034 on the NVSwitch at 0000:c1:00.0"});
  CHECK(switch_xids(log, false) == Strings{"SXid 12028 on the NVSwitch at 0000:05:00.0"});
  CHECK(logged_xids(log, "0000:c1:00.0").faults.empty());
}

Check check_named(const char* name, std::vector<Metric> (*metrics)()) {
  return {name, metrics, without_a_gpu, [](CheckPlanner&) {}, [](const CheckJob&) {}};
}

TEST_CASE("a name that is built in or declared twice is refused") {
  const auto declare = [](const std::vector<Check>& checks) {
    return check_program({"test", {}, checks}).metrics();
  };
  const auto fresh = [] { return std::vector<Metric>{{"fresh", "W", BetterDirection::less}}; };
  const auto taken = [] { return std::vector<Metric>{{"hbm_copy", "GB/s", BetterDirection::more}}; };
  CHECK(names_of(declare({check_named("own", fresh)})) == Strings{"own", "fresh"});
  CHECK_THROWS_WITH(declare({check_named("own", taken)}), says("'hbm_copy' is built in"));
  CHECK_THROWS_WITH(declare({check_named("memory", fresh)}), says("'memory' is built in"));
  CHECK_THROWS_WITH(declare({check_named("own", fresh), check_named("other", fresh)}), says("'fresh'"));
  CHECK(node_program().metrics().empty());
}

}  // namespace

}  // namespace shakedown
