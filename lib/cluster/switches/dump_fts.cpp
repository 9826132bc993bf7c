#include "lib/cluster/switches/readers.h"

namespace shakedown {
namespace {

/// Unicast lids [0x0-0x16] of switch DR path slid 0; dlid 0; 0,1 guid 0x2003 (MF0;leaf1:MQM8700/U1):
/// 0x0001 005 : (Switch portguid 0x2004: 'MF0;spine1:MQM8700/U1')
class RouteReader final : public DumpReader {
 public:
  using DumpReader::DumpReader;

  bool read(std::string_view line) override {
    LineCursor at(line);
    if (at.skip("Unicast lids [")) {
      at.until(" guid ");
      table_ = &dump().routes[at.number(16)];
      add_once(dump().tools, "dump_fts");
      return true;
    }
    if (table_ == nullptr) return false;
    if (line.starts_with("0x") && line.find_first_of(" \t") == 6) {
      const auto lid = static_cast<std::size_t>(at.small_number(16));
      table_->resize(std::max(table_->size(), lid + 1));
      (*table_)[lid] = static_cast<std::uint8_t>(at.small_number());
      return true;
    }
    if (line.ends_with("lids dumped")) table_ = nullptr;
    return table_ == nullptr || line.starts_with("Lid ") || line.starts_with("Port ");
  }

 private:
  std::vector<std::uint8_t>* table_ = nullptr;
};

}  // namespace

std::unique_ptr<DumpReader> route_reader(TopologyDump& dump) { return std::make_unique<RouteReader>(dump); }

}  // namespace shakedown
