#include "lib/cluster/switches/readers.h"

namespace shakedown {
namespace {

/// Switch 65 "S-2c5e"  # "MF0;leaf1:MQM9701/U1" enhanced port 0 lid 73 lmc 0
/// [1]  "H-e09d"[1](e09d)  # "n1 mlx5_5" lid 647 4xNDR
/// Each cable is listed again under its adapter, which adds nothing. With -p, a line is a whole cable.
class NetdiscoverReader final : public DumpReader {
 public:
  using DumpReader::DumpReader;

  bool read(std::string_view line) override {
    LineCursor at(line);
    if (line.starts_with("[") && place_ != Place::outside && contains(line, "-")) {
      if (place_ == Place::in_a_switch) read_port(at);
      return true;
    }
    const std::string_view kind = at.word();
    if ((kind == "SW" || kind == "CA") && contains(line, " 0x") && contains(line, "'")) {
      read_listed(line);
    } else if (kind == "Switch" && contains(line, "\"S-")) {
      read_switch(at);
    } else if ((kind == "Ca" && contains(line, "\"H-")) || (kind == "Rt" && contains(line, "\"R-"))) {
      place_ = Place::in_an_adapter;
      lacks_adapters_ = false;
    } else {
      const std::string_view key = kind.substr(0, kind.find("=0x"));
      if (line.starts_with("# Initiated from node")) lacks_adapters_ = true;
      if (!line.empty() && !line.starts_with("#")) place_ = Place::outside;
      return has(Strings{"vendid", "devid", "sysimgguid", "switchguid", "caguid", "rtguid"}, key);
    }
    add_once(dump().tools, "ibnetdiscover");
    return true;
  }

  /// It prints the adapters last, and there is always the one that it ran on.
  void finish() override { dump().cut_off = dump().cut_off || (lacks_adapters_ && saw_a_host_); }

 private:
  enum class Place { outside, in_a_switch, in_an_adapter };

  void read_switch(LineCursor& at) {
    const int ports = at.small_number();
    at.until("\"S-");
    switch_ = {.guid = at.number(16), .of_a_switch = true};
    at.until("#");
    at.until("\"");
    switch_.description = at.until_last("\"");
    dump().port_counts[switch_.guid] = ports;
    place_ = Place::in_a_switch;
  }

  void read_port(LineCursor& at) {
    SeenCable cable{switch_};
    at.skip("[");
    cable.near.port = std::to_string(at.small_number());
    at.until("\"");
    cable.far.of_a_switch = at.until("-") == "S";
    cable.far.guid = at.number(16);
    at.until("[");
    cable.far.port = std::to_string(at.small_number());
    at.until("]");
    if (at.skip("(")) cable.far.guid = at.number(16);
    at.until("#");
    at.until("\"");
    cable.far.description = at.until_last("\"");
    at.until("lid");
    cable.far.lid = at.small_number();
    const std::string_view width = at.until("x");
    cable.rate = LinkRate::named(width, at.word());
    saw_a_host_ = saw_a_host_ || !cable.far.of_a_switch;
    dump().cables.push_back(std::move(cable));
  }

  static DumpedPort read_listed_plug(LineCursor& at) {
    DumpedPort plug{.of_a_switch = at.word() == "SW"};
    plug.lid = at.small_number();
    plug.port = std::to_string(at.small_number());
    plug.guid = at.number(16);
    return plug;
  }

  /// SW 1719 10 0x7cfe 4x EDR - CA 134 1 0x7cfd ( 'leaf1' - 'n1 HCA-1' )
  void read_listed(std::string_view line) {
    LineCursor at(line);
    SeenCable cable{read_listed_plug(at)};
    const std::string_view width = at.word();
    cable.rate = LinkRate::named(width, at.word());
    if (!at.skip("- ")) return;
    cable.far = read_listed_plug(at);
    at.until("'");
    cable.near.description = at.until("' - '");
    cable.far.description = at.until_last("'");
    dump().cables.push_back(std::move(cable));
  }

  Place place_ = Place::outside;
  DumpedPort switch_;
  bool lacks_adapters_ = false;
  bool saw_a_host_ = false;
};

}  // namespace

std::unique_ptr<DumpReader> ibnetdiscover_reader(TopologyDump& dump) {
  return std::make_unique<NetdiscoverReader>(dump);
}

}  // namespace shakedown
