// dmesg, journalctl and syslog.

#include "analysis/import/known_errors.h"
#include "analysis/import/readings/readings.h"
#include "lib/model/machine_check.h"
#include "lib/model/xid.h"

namespace shakedown {
namespace {

constexpr std::string_view numerals = "0123456789";

bool is_time_of_day(std::string_view text) {
  return text.size() >= 8 && text[2] == ':' && text[5] == ':' && text.find_first_not_of(numerals) == 2;
}

/// Without a tag of pdsh.
std::string_view untagged(std::string_view line) {
  const std::size_t blank = line.find(' ');
  return blank != std::string_view::npos && blank > 0 && line[blank - 1] == ':' ? line.substr(blank + 1)
                                                                                : line;
}

/// The seconds since the start, from "[  12.345678]"; unknown if the line does not have them.
double uptime_in(std::string_view line) {
  const std::string_view stamp = after(line.substr(0, 100), "[", "]");
  const std::size_t point = stamp.find('.');
  const bool is_stamp = point != std::string_view::npos && stamp.size() == point + 7 &&
                        stamp.find_first_not_of("0123456789. ") == std::string_view::npos;
  return is_stamp ? leading_number(stamp) : unknown;
}

/// By the way in which it begins.
bool is_the_kernels(std::string_view line) {
  line = untagged(line);
  if (line.starts_with("kern  :") || contains(line.substr(0, 160), " kernel: ") || contains(line, "NVRM: "))
    return true;
  const std::string_view start = trim(line.substr(0, 60));
  // dmesg -T, dmesg --time-format iso, and /dev/kmsg.
  if (start.size() > 26 && start[0] == '[' && start[25] == ']' && is_time_of_day(start.substr(12)))
    return true;
  if (start.size() > 32 && start[10] == 'T' && start[19] == ',' && is_time_of_day(start.substr(11)))
    return true;
  if (start.find(",-") != std::string_view::npos &&
      start.find_first_not_of("0123456789,") == start.find(",-") + 1)
    return true;
  return (start.starts_with('[') || start.starts_with('<')) && uptime_in(start) >= 0;
}

enum class KernelEvent {
  none,
  start,
  panic,
  xid,
  switch_xid,
  lost_gpu,
  uncorrected,
  corrected,
  adapter,
  link_up,
  link_down
};

KernelEvent event_in(std::string_view line) {
  using enum KernelEvent;
  if (contains(line, "Xid (PCI:")) return contains(line, "SXid") ? switch_xid : xid;
  if (contains(line, "NVRM: "))
    return contains_any(line, {"fallen off the bus", "RmInitAdapter failed"}) ? lost_gpu : none;
  if (contains(line, "Linux version ")) return start;
  if (contains(line, "Kernel panic - not syncing")) return panic;
  if (contains(line, "mlx5_")) {
    if (contains_any(line, {"health compromised", "Fatal error ", "High temperature on sensors"}))
      return adapter;
    if (contains(line, ": Link "))
      return contains(line, "Link up") ? link_up : contains(line, "Link down") ? link_down : none;
  }
  const MachineCheck check = machine_check_in(line);
  return check == MachineCheck::none ? none : check == MachineCheck::corrected ? corrected : uncorrected;
}

class KernelLogReader final : public OutputReader {
 public:
  bool read(const LogLine& line) override {
    const KernelEvent event = event_in(line.raw);
    if (event == KernelEvent::none && !is_the_kernels(line.raw)) return is_a_harmless_service(line.raw);
    is_a_log_ = true;
    take(event, line.raw);
    return true;
  }

  void finish() override {
    if (!is_a_log_) return;
    for (const auto& [address, xids] : xids_) add_xids(gpu_part(address), xids);
    for (const std::string& xid : switch_faults_) add_fault("sxid_logged", "", Message::stored(xid));
    if (!panic_.empty()) add_doubt("machine_checks", "", panic_);
    if (corrected_ > 0) add("machine_checks_corrected", "", corrected_);
    for (const auto& [name, link] : links_) {
      if (link.losses > 0) {
        add_doubt("link_flaps", name,
                  tr_n(link.losses, "the kernel's log shows that it lost its link {} time",
                       "the kernel's log shows that it lost its link {} times"));
      }
    }
    add_no_faults(
        {"xid_logged", "sxid_logged", "driver_faults", "machine_checks", "adapter_faults", "link_flaps"});
  }

 private:
  struct Link {
    bool is_up = false;
    bool was_set_up = false;
    std::size_t losses = 0;
  };

  /// A journal is full of complaints that say nothing of the hardware.
  [[nodiscard]] static bool is_a_harmless_service(std::string_view line) {
    if (syslog_host(line).empty()) return false;
    const std::optional<ErrorSighting> seen = recognise_error(line);
    return !seen || seen->error->blames != KnownError::Blames::host || contains(line, " sshd");
  }

  static Message quote(std::string_view line) {
    const std::size_t start = std::min(line.find("kernel: "), line.find("] "));
    return std::string(trim(line.substr(start == std::string_view::npos ? 0 : line.find(' ', start), 160)));
  }

  void take(KernelEvent event, std::string_view line) {
    using enum KernelEvent;
    if (event == start) {
      for (auto& [name, link] : links_) link = {.losses = link.losses};
    } else if (event == xid) {
      add_logged_xid(line, xids_[short_pci_address(after(line, "(PCI:"))]);
    } else if (event == switch_xid) {
      for (const std::string& found : switch_xids(line, true)) switch_faults_.insert(found);
    } else if (event == lost_gpu) {
      const std::string_view address = after(line, "GPU 0", " ");
      add_fault("driver_faults", address.empty() ? "" : gpu_part("0" + std::string(address)), quote(line));
    } else if (event == uncorrected) {
      add_fault("machine_checks", "", quote(line));
    } else if (event == adapter) {
      add_fault("adapter_faults", "", quote(line));
    } else if (event == panic) {
      panic_ = quote(line);
    } else if (event == corrected) {
      ++corrected_;
    } else if (event != none) {
      follow_link(event == link_up, line);
    }
  }

  /// Setting a port up takes its link down once. Where the time is known, that is in the first minutes.
  void follow_link(bool is_up, std::string_view line) {
    constexpr double start_up_s = 300;
    const std::string_view before = line.substr(0, line.find(": Link "));
    Link& link = links_[std::string(before.substr(before.rfind(' ') + 1))];
    if (!std::exchange(link.is_up, is_up) || is_up) return;
    const double uptime = uptime_in(line);
    if (uptime > start_up_s || (std::isnan(uptime) && std::exchange(link.was_set_up, true))) ++link.losses;
  }

  void add_xids(const std::string& gpu, const LoggedXids& xids) {
    for (const std::string& name : xids.faults) add_fault("xid_logged", gpu, name, xids.action);
    if (!xids.warnings.empty())
      add("xid_warnings", gpu, static_cast<double>(xids.warnings.size())).note = join(xids.warnings);
    if (!xids.unclear.empty()) add_doubt("xid_logged", gpu, Message::stored(xids.doubt()));
  }

  bool is_a_log_ = false;
  std::map<std::string, LoggedXids> xids_;
  std::set<std::string> switch_faults_;
  std::map<std::string, Link> links_;
  double corrected_ = 0;
  Message panic_;
};

}  // namespace

std::string_view syslog_host(std::string_view line) {
  line = untagged(line);
  // "Mar 10 08:02:11 HOST unit:", or the same after an ISO date or the seconds since the start.
  const bool has_month = line.size() > 16 && line[3] == ' ' && is_time_of_day(line.substr(7));
  const bool has_date =
      line.size() > 20 && line[4] == '-' && line[10] == 'T' && is_time_of_day(line.substr(11));
  const bool has_uptime = line.starts_with('[') && contains(line, " kernel: ");
  if (!has_month && !has_date && !has_uptime) return {};
  const std::size_t start = line.find(' ', has_uptime ? line.find(']') : 14) + 1;
  const std::string_view host = line.substr(start, line.find(' ', start) - start);
  const std::string_view unit = after(line.substr(start), " ", " ");
  const bool is_a_unit = unit == "kernel:" || unit.ends_with("]:") || (has_month && unit.ends_with(':'));
  return start > 0 && is_a_unit && host.find_first_of(":[]") == std::string_view::npos ? host
                                                                                       : std::string_view();
}

void KernelLogFilter::apply(std::string& text) {
  constexpr int most_alike = 100;
  constexpr std::size_t most_kinds = 100'000;
  std::size_t kept = done_;
  std::size_t at = done_;
  for (std::size_t end = 0; (end = text.find('\n', at)) != std::string::npos; at = end + 1) {
    const std::string_view line(&text[at], end - at);
    bool keeps = true;
    if (is_the_kernels(line) && trim(line).find('\r') == std::string_view::npos) {
      // Lines are alike if they are of one host and tell of the same event in the same part.
      const KernelEvent event = event_in(line);
      const std::string_view part = event == KernelEvent::xid || event == KernelEvent::switch_xid
                                        ? after(line, "(PCI:", ",")
                                    : event == KernelEvent::none ? ""
                                                                 : after(line, " 0000:", " ");
      const std::string kind = fmt::format("{}{} {} {}", line.substr(0, line.size() - untagged(line).size()),
                                           syslog_host(line), static_cast<int>(event), part);
      keeps = (repeats_.size() > most_kinds && !repeats_.contains(kind)) || repeats_[kind] < most_alike;
      if (keeps && repeats_.contains(kind)) ++repeats_[kind];
    } else if (syslog_host(line).empty() && !trim(untagged(line)).empty()) {
      // It may be a heading, after which the lines are another host's.
      repeats_.clear();
    }
    // Its line break stays, and so the others keep their numbers.
    if (keeps) std::char_traits<char>::move(&text[kept], line.data(), line.size());
    kept += keeps ? line.size() : 0;
    text[kept++] = '\n';
  }
  text.erase(kept, at - kept);
  done_ = kept;
}

std::unique_ptr<OutputReader> read_kernel_log() { return std::make_unique<KernelLogReader>(); }

}  // namespace shakedown
