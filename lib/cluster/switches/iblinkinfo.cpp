#include "lib/cluster/switches/readers.h"
#include "lib/core/error.h"

namespace shakedown {
namespace {

/// Switch: 0x2000 MF0;leaf1:MQM8700/U1:
///     2  1[  ] ==( 4X  53.125 Gbps Active/  LinkUp)==>   3  1[  ] "n1 mlx5_0" ( )
/// With -l there are no headings: a line begins with its own GUID and description, and has its peer's GUID.
class LinkinfoReader final : public DumpReader {
 public:
  using DumpReader::DumpReader;

  bool read(std::string_view line) override {
    LineCursor at(line);
    if (contains(line, "] ==(")) {
      read_link(at);
      add_once(dump().tools, "iblinkinfo");
      return true;
    }
    if (!line.ends_with(":")) return false;
    if (line.starts_with("Switch: 0x") || line.starts_with("Switch 0x")) {
      at.word();
      heading_ = {.guid = at.number(16), .of_a_switch = true};
    } else if (at.skip("CA: ")) {
      heading_ = {};
    } else {
      return false;
    }
    heading_.description = at.until_last(":");
    return true;
  }

  /// Without -l, a peer is known by its LID, or by its description before the subnet manager has given it
  /// one.
  void finish() override {
    for (SeenCable& cable : cables_) {
      const auto by_lid = by_lid_.find(cable.far.lid);
      const auto by_name = by_description_.find(cable.far.description);
      if (cable.far.guid == 0 && by_lid != by_lid_.end()) cable.far.guid = by_lid->second;
      if (cable.far.guid == 0 && by_name != by_description_.end()) cable.far.guid = by_name->second;
      dump().cables.push_back(std::move(cable));
    }
  }

 private:
  static void read_lid_and_port(LineCursor& at, DumpedPort& plug) {
    plug.lid = at.small_number();
    plug.port = std::to_string(at.small_number());
    at.until("]");
  }

  void read_link(LineCursor& at) {
    SeenCable cable{heading_};
    DumpedPort& near = cable.near;
    LineCursor own(at.until(" ==("));
    if (own.rest().starts_with("0x")) near.guid = own.number(16);
    if (own.skip("\"")) near = {.guid = near.guid, .description = std::string(own.until_last("\""))};
    if (near.guid == 0) throw Error("a link stands before any switch's heading");
    read_lid_and_port(own, near);
    int& ports = dump().port_counts[near.guid];
    ports = std::max(ports, std::stoi(near.port));
    if (near.lid != 0) by_lid_[near.lid] = near.guid;
    if (const auto [known, added] = by_description_.emplace(near.description, near.guid);
        known->second != near.guid)
      known->second = 0;

    const std::string_view state = at.until(")==>");
    if (!contains(state, "LinkUp") || at.skip("[")) return;
    LineCursor rate(state);
    const std::string_view width = rate.word();
    const double signal = to_number(rate.word()).value_or(0);
    cable.rate =
        contains(state, "FDR10") ? LinkRate::named(width, "FDR10") : LinkRate::signalling(width, signal);
    cable.active = contains(state, "Active");
    if (at.rest().starts_with("0x")) cable.far.guid = at.number(16);
    read_lid_and_port(at, cable.far);
    at.until("\"");
    cable.far.description = at.until_last("\"");
    cables_.push_back(std::move(cable));
  }

  DumpedPort heading_;
  std::vector<SeenCable> cables_;
  std::map<int, std::uint64_t> by_lid_;
  /// 0 for one that several have.
  std::map<std::string, std::uint64_t> by_description_;
};

}  // namespace

std::unique_ptr<DumpReader> iblinkinfo_reader(TopologyDump& dump) {
  return std::make_unique<LinkinfoReader>(dump);
}

}  // namespace shakedown
