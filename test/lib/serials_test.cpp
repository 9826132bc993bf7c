#include "lib/cluster/probe/snapshot.h"
#include "test/support/catch.h"
#include "test/support/scratch.h"

namespace shakedown {
namespace {

std::string vpd_field(const std::string& keyword, const std::string& value) {
  return keyword + static_cast<char>(value.size()) + value;
}

std::string vpd_resource(char tag, const std::string& content) {
  return std::string{tag, static_cast<char>(content.size()), '\0'} + content;
}

TEST_CASE("serial numbers are read from the firmware's tables, less the placeholders") {
  const Scratch root;
  root.put("sys/class/dmi/id/product_serial", "1663023000147\n");
  root.put("sys/class/dmi/id/board_serial", "To Be Filled By O.E.M.\n");
  root.put("sys/class/dmi/id/chassis_serial", "C8010MM21A30334\n");
  const std::string vpd =
      vpd_resource('\x82', "An adapter, SN not here") +
      vpd_resource('\x90', vpd_field("PN", "MCX75310SN") + vpd_field("SN", "MT2312X01234   ")) +
      "x";  // The end tag, 0x78.
  root.put("sys/class/infiniband/mlx5_0/device/vpd", vpd);
  root.put("sys/class/infiniband/mlx5_1/device/vpd", vpd.substr(0, 30));
  root.put("sys/class/infiniband/mlx5_2/device/vpd", std::string(64, '\xff'));

  Host host{.ports = {{"mlx5_0"}, {"mlx5_1"}, {"mlx5_2"}, {"mlx5_3"}}};
  add_serials(host, root.root());
  CHECK(host.serials ==
        std::map<std::string, std::string>{{"system", "1663023000147"}, {"chassis", "C8010MM21A30334"}});
  CHECK(host.ports[0].serial == "MT2312X01234");
  CHECK((host.ports[1].serial + host.ports[2].serial + host.ports[3].serial).empty());
}

}  // namespace
}  // namespace shakedown
