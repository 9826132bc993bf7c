#include "analysis/report/document.h"
#include "analysis/report/host_figures.h"

namespace shakedown {
namespace {

using Labels = std::vector<std::pair<const char*, std::string>>;

/// One metric's samples. A set of labels may stand only once.
class Gauge {
 public:
  Gauge(const char* name, const char* help) : name_(name), help_(help) {}

  /// Unknown until it is set.
  double& operator[](const Labels& labels) {
    Strings pairs;
    for (const auto& [name, value] : labels) {
      std::string escaped;
      for (const char c : printable(value))
        escaped += c == '"' || c == '\\' ? std::string{'\\', c} : std::string{c};
      if (!value.empty()) pairs.push_back(fmt::format("{}=\"{}\"", name, escaped));
    }
    return samples_.try_emplace(pairs.empty() ? "" : "{" + join(pairs, ",") + "}", unknown).first->second;
  }

  [[nodiscard]] std::string text() const {
    std::string out = fmt::format("# HELP shakedown_{0} {1}\n# TYPE shakedown_{0} gauge\n", name_, help_);
    for (const auto& [labels, value] : samples_)
      if (std::isfinite(value)) out += fmt::format("shakedown_{}{} {}\n", name_, labels, value);
    return out;
  }

 private:
  const char* name_;
  const char* help_;
  std::map<std::string, double> samples_;
};

}  // namespace

std::string render_prometheus(const Report& report) {
  Gauge verdict("verdict", "The cluster's verdict as an exit code: 0 PASS, 1 FAIL, 3 INCOMPLETE.");
  Gauge hosts("host_status", "A host's verdict as an exit code: 0 PASS, 1 FAIL, 3 INCOMPLETE.");
  Gauge values("result", "A host's worst figure in a case, less those that another part's fault spoilt.");
  Gauge limits("limit", "The pass mark of a case, after its tolerance.");
  Gauge faults("fault", "How many hosts an open fault holds back.");
  Gauge drifts("drift", "1 for a host that has become slower than it used to be.");
  Gauge left_out("host_left_out", "1 for a host that the verdict leaves out.");
  Gauge findings("findings", "How many findings there are of a kind.");
  Gauge started("started_timestamp_seconds", "When the latest run began.");
  verdict[{}] = static_cast<int>(report.verdict);
  for (const HostVerdict& host : report.hosts) hosts[{{"host", host.name}}] = static_cast<int>(host.status);
  for (const GroupRef& ref : report.group_refs()) {
    const Measurement& measurement = ref.measurement();
    if (measurement.diagnostic) continue;
    Labels labels{{"test", measurement.test.name()},
                  {"shape", measurement.shape.nodes > 0 ? measurement.shape.name() : ""},
                  {"variant", measurement.variant},
                  {"device", measurement.device},
                  {"label", measurement.label},
                  {"unit", ref.result->unit()}};
    if (ref.index == 0) limits[labels] = ref.verdict().mark;
    labels.emplace_back("host", "");
    for (const std::string& host : ref.group().hosts.empty() ? Strings{""} : *ref.group().hosts) {
      if (!host.empty() && is_spoilt_for(report, ref.group(), host)) continue;
      labels.back().second = host;
      double& worst = values[labels];
      worst = measurement.test.less_is_better() ? std::fmax(worst, ref.verdict().value)
                                                : std::fmin(worst, ref.verdict().value);
    }
  }
  for (const Fault& fault : report.faults) {
    faults[{{"part", fault.where.text().english()},
            {"action", name_of(fault.action)},
            {"party", name_of(fault.party).english()}}] = static_cast<double>(fault.hosts.size());
  }
  for (const Trend& trend : report.trends) drifts[{{"host", trend.host}}] = 1;
  for (const std::string& host : report.without) left_out[{{"host", host}}] = 1;
  for (const Finding& finding : report.findings) {
    double& count = findings[{{"kind", name_of(finding.kind)}}];
    count = std::fmax(count, 0) + 1;
  }
  for (const Run& run : report.inputs->runs) started[{}] = std::fmax(started[{}], run.started_unix_time);
  return verdict.text() + hosts.text() + values.text() + limits.text() + faults.text() + findings.text() +
         drifts.text() + left_out.text() + started.text();
}

}  // namespace shakedown
