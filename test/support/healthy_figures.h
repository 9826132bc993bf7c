#pragma once

#include "lib/core/files/file.h"
#include "lib/core/json.h"

namespace shakedown {

/// The one real H100 recorded in fixtures/h100-card.json.
inline const Json& recorded_card() {
  static const Json card = parse_json(read_system_file(SHAKEDOWN_FIXTURES "/h100-card.json").value());
  return card;
}

/// The card's; what one GPU cannot show, such as NVLink and RDMA, is assumed.
inline double healthy_figure(const std::string& name) {
  static const std::map<std::string, double> assumed{
      {"nvlink_active", 18},       {"nvlink_speed", 26.562},
      {"peer_bandwidth", 370},     {"dcgm_level", 3},
      {"host_memory", 2015},       {"drive_count", 8},
      {"dram_bandwidth", 250},     {"dram_remote_bandwidth", 110},
      {"dram_latency", 115},       {"dram_remote_latency", 210},
      {"module_temperature", 50},  {"stress_duration", 1800},
      {"ib_write_bw", 49.3},       {"ib_read_bw", 48.1},
      {"ib_send_bw", 48.9},        {"ib_write_lat", 1.8},
      {"ib_read_lat", 3.3},        {"ib_send_lat", 1.9},
      {"memory_temperature", 45},  {"stress_memory_temperature", 70},
      {"corruption_duration", 120}};
  return assumed.contains(name) ? assumed.at(name) : recorded_card().at("figures").value(name, 0.0);
}

}  // namespace shakedown
