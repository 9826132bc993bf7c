#include <utility>

#include "lib/cluster/switches/readers.h"

namespace shakedown {
namespace {

/// Errors for 0x2005 "MF0;spine2:MQM8700/U1"
///    GUID 0x2005 port 3: [SymbolErrorCounter == 500] [PortXmitWait == 9 (9.000)]
/// ## Summary: 37 nodes checked, 1 bad nodes found
/// An adapter's heading has no GUID. Whole output has one heading for each bad node of its summary.
class QueryerrorsReader final : public DumpReader {
 public:
  using DumpReader::DumpReader;

  bool read(std::string_view line) override {
    LineCursor at(line);
    if ((line.starts_with("Errors for 0x") || line.starts_with("Errors for \"")) && at.skip("Errors for")) {
      heading_ = {.of_a_switch = !at.until("\"").empty()};
      heading_.description = at.until_last("\"");
      ++headings_;
    } else if (line.starts_with("GUID 0x") && contains(line, " port ") && !heading_.description.empty()) {
      read_port(at);
    } else if (line.starts_with("## Summary:") && contains(line, "nodes checked,")) {
      at.until("nodes checked,");
      if (at.number() != std::exchange(headings_, 0)) dump().lacks_counters = true;
    } else if (line.starts_with("ibqueryerrors: ") && contains(line, "failed")) {
      dump().lacks_counters = true;
      return true;
    } else {
      return line.starts_with("Link info:") || (line.starts_with("## ") && has(dump().tools, tool));
    }
    add_once(dump().tools, tool);
    return true;
  }

  void finish() override {
    if (headings_ > 0) dump().lacks_counters = true;
  }

 private:
  static constexpr const char* tool = "ibqueryerrors";

  void read_port(LineCursor& at) {
    SeenErrors seen{heading_};
    at.word();
    seen.plug.guid = at.number(16);
    at.until("port");
    seen.plug.port = at.until(":");
    // The sum over a switch's ports, each of which follows.
    if (seen.plug.port == "ALL") return;
    while (contains(at.rest(), "[")) {
      at.until("[");
      const std::string name(at.until("=="));
      seen.counts[name] = at.number();
      at.until("]");
    }
    dump().errors.push_back(std::move(seen));
  }

  DumpedPort heading_;
  /// Since the last summary.
  std::uint64_t headings_ = 0;
};

}  // namespace

std::unique_ptr<DumpReader> ibqueryerrors_reader(TopologyDump& dump) {
  return std::make_unique<QueryerrorsReader>(dump);
}

}  // namespace shakedown
