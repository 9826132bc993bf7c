#include "lib/cluster/probe/snapshot.h"

namespace shakedown {
namespace {

/// Firmware that nobody has filled in shows its maker's placeholder, which is the same in every machine.
std::string real_serial(std::string_view text) {
  const std::string serial(trim(text.substr(0, text.find('\0'))));
  const std::string word = lower(serial);
  const bool placeholder = contains_any(word, {"o.e.m", "default", "specified", "serial", "123456789"}) ||
                           has(Strings{"none", "n/a", "na", "unknown"}, word) ||
                           word.find_first_not_of("0. ") == std::string::npos;
  return placeholder ? "" : serial;
}

/// PCI's vital product data is a row of resources, each a tag and a length of two bytes. The read-only one
/// holds fields, each a keyword of two letters and a length of one byte.
std::string serial_in_vpd(std::string_view data) {
  constexpr unsigned large_resource = 0x80;
  constexpr unsigned read_only = 0x90;
  const auto byte = [&](std::size_t at) { return std::size_t{static_cast<unsigned char>(data[at])}; };
  const auto pass = [&](std::size_t bytes) { data.remove_prefix(std::min(bytes, data.size())); };
  while (data.size() > 3 && byte(0) >= large_resource && byte(0) != read_only)
    pass(3 + byte(1) + 256 * byte(2));
  if (data.size() <= 3 || byte(0) != read_only) return "";
  for (data = data.substr(3, byte(1) + 256 * byte(2)); data.size() > 3; pass(3 + byte(2)))
    if (data.starts_with("SN")) return real_serial(data.substr(3, byte(2)));
  return "";
}

}  // namespace

void add_serials(Host& host, const Path& root) {
  for (const auto& [part, file] :
       {std::pair{"system", "product_serial"}, {"board", "board_serial"}, {"chassis", "chassis_serial"}}) {
    const std::string serial = real_serial(read_system_file(root / "sys/class/dmi/id" / file).value_or(""));
    if (!serial.empty()) host.serials[part] = serial;
  }
  for (Port& port : host.ports) {
    port.serial = serial_in_vpd(
        read_system_file(root / "sys/class/infiniband" / port.device / "device/vpd").value_or(""));
  }
}

}  // namespace shakedown
