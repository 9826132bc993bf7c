#include "analysis/import/readings/line_hosts.h"

#include "analysis/import/host_names.h"
#include "analysis/import/readings/readings.h"
#include "lib/core/host_list.h"

namespace shakedown {
namespace {

constexpr char rank_mark = '@';

/// "n1 | CHANGED | rc=0 >>" of Ansible, "==> n1 <==", "=== n1 ===", or a shell's prompt.
std::string host_in_heading(std::string_view text) {
  if (contains(text, " | rc=") && text.ends_with(">>")) return std::string(text.substr(0, text.find(' ')));
  const std::string_view first = text.substr(0, text.find_first_of("$#"));
  if (first.size() < text.size() && first.find('@') < first.find(' ') &&
      (first.ends_with(']') || contains(first, ":"))) {
    const std::string_view host = after(first, "@", ": ]");
    return is_placeholder(host) ? "" : std::string(host);
  }
  if (!text.starts_with("==") && !text.starts_with("--- ") && !text.starts_with("##")) return "";
  const Strings words = split(text, " =<>#");
  const bool dashed = words.size() == 3 && words[0].starts_with("--") && words[2].starts_with("--");
  return words.size() == 1 || dashed ? host_in_name(words[dashed ? 1 : 0]) : "";
}

}  // namespace

bool LineHosts::read_heading(std::string_view text) {
  const bool is_rule = text.size() >= 8 && text.find_first_not_of('-') == std::string_view::npos;
  const Strings words = is_rule ? split(under_a_rule_, " ") : Strings{};
  under_a_rule_ = std::exchange(was_rule_, is_rule) && !is_rule ? text.substr(0, 4000) : "";
  std::string hosts = text.size() < 400 ? host_in_heading(text) : "";
  if ((words.size() == 1 || (words.size() == 2 && words[1].starts_with('('))) &&
      words[0].find_first_of("0123456789") != std::string::npos)
    hosts = words[0];
  if (hosts.empty()) return false;
  heading_ = hosts;
  // A command that reaches for other hosts prints nothing of its own.
  if (contains_any(text, {"ssh ", "pdsh ", "clush ", "srun ", "mpirun ", "kubectl ", " cat "}))
    heading_.clear();
  return !contains(text, "FAILED");
}

bool LineHosts::read(const LogLine& line) {
  const std::string_view text = trim(line.body);
  const bool is_heading = line.writer.empty() && read_heading(text);
  writer_ = host_in_tag(line.writer);
  if (const std::string_view own = syslog_host(line.raw); writer_.empty() && !is_placeholder(own))
    writer_ = own;
  if (writer_.empty() && !line.writer.empty()) {
    writer_ = rank_mark + std::string(line.writer);
    if (const std::string host = text.size() < 80 ? host_in_name(text) : ""; !host.empty())
      ranks_.try_emplace(writer_, host);
  }
  if (writer_.empty()) writer_ = heading_;
  return is_heading;
}

Strings LineHosts::hosts_of(const std::string& writer) const try {
  if (!writer.starts_with(rank_mark)) return writer.empty() ? Strings{} : expand_hosts(writer);
  return ranks_.contains(writer) ? Strings{ranks_.at(writer)} : Strings{};
} catch (const Error&) {
  return {};
}

void import_readings(std::string_view text, const std::string& source, std::vector<Run>& runs,
                     std::vector<bool>& claimed) {
  std::vector<const OutputFormat*> formats;
  for (const OutputFormat& format : output_formats()) {
    if (std::ranges::any_of(format.signs, [&](const std::string& sign) { return contains(text, sign); }))
      formats.push_back(&format);
  }
  if (formats.empty()) return;
  LineHosts hosts;
  std::map<std::string, std::vector<std::unique_ptr<OutputReader>>> by_writer;
  for_each_log_line(text, [&](const LogLine& line) {
    if (trim(line.body).empty()) return;
    bool is_claimed = hosts.read(line);
    auto& readers = by_writer[hosts.writer()];
    if (by_writer.size() > max_listed_hosts) throw Error("more than the limit of {} hosts", max_listed_hosts);
    for (std::size_t index = readers.size(); index < formats.size(); ++index)
      readers.emplace_back(formats[index]->start())->run.own_name = formats[index]->tool;
    for (const auto& reader : readers) is_claimed = reader->read(line) || is_claimed;
    if (!is_claimed) return;
    claimed.resize(std::max(claimed.size(), line.number + 1));
    claimed[line.number] = true;
  });
  for (auto& [writer, readers] : by_writer) {
    for (const auto& reader : std::exchange(readers, {})) {
      reader->finish();
      if (reader->run.measurements.empty()) continue;
      reader->run.source = source;
      reader->run.hosts = hosts.hosts_of(writer);
      runs.push_back(std::move(reader->run));
    }
  }
}

}  // namespace shakedown
