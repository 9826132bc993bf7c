#include "lib/cluster/probe/sensors.h"

#include "lib/core/error.h"

namespace shakedown {

void add_sensor_facts(Host& host, const SensorOpener& open_sensors) {
  for (Gpu& gpu : host.gpus) {
    try {
      const std::unique_ptr<Sensors> sensors = open_sensors(gpu.uuid);
      gpu.serial = sensors->identity().serial;
      const std::optional<FabricState> fabric = sensors->fabric();
      const std::vector<NvLink> links = sensors->nvlinks();
      const auto lead = [&](bool to_a_switch) {
        return std::ranges::any_of(
            links, [&](const NvLink& link) { return link.active && link.to_a_switch == to_a_switch; });
      };
      gpu.linked_directly = lead(false) && !lead(true);
      if (!fabric) continue;
      gpu.nvlink_domain = fabric->domain;
      gpu.clique = fabric->clique;
    } catch (const Error&) {
      gpu.nvlink_domain = Gpu::unread;
    }
  }
}

}  // namespace shakedown
