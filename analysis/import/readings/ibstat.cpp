// ibstat and ibstatus.

#include <bit>

#include "analysis/import/readings/readings.h"

namespace shakedown {
namespace {

class IbstatReader final : public OutputReader {
 public:
  bool read(const LogLine& line) override {
    const std::string_view text = trim(line.body);
    if (text.starts_with("CA '") || text.starts_with("Infiniband device '")) {
      adapter_ = after(text, "'", "'");
      // The same adapter again is a later look at the host.
      if (text[0] == 'C' && std::ranges::count(ports_, adapter_, &Seen::name) > 0) finish();
      if (text[0] == 'I') begin_port(after(text, " port "));
      return true;
    }
    const Field field(text);
    const std::string key = lower(field.key);
    if (adapter_.empty()) return false;
    if (key.starts_with("port ") && field.value.empty()) begin_port(after(key, " "));
    if (key == "ca type") model_ = field.value;
    if (ports_.empty()) return false;
    Seen& port = ports_.back();
    if (key == "state") port.state = lower(field.value);
    if (key == "physical state" || key == "phys state") port.physical = field.value;
    if (key == "rate") port.rate = leading_number(field.value);
    if (key == "link layer" || key == "link_layer") port.is_infiniband = field.value == "InfiniBand";
    return has(Strings{"state", "physical state", "phys state", "rate"}, key);
  }

  void finish() override {
    std::map<double, unsigned> active;
    for (const Seen& port : ports_)
      if (port.is_active()) ++active[port.rate];
    // The rails are the ports that have most of the bandwidth. A design has one, two, four or eight of them.
    const auto most =
        std::ranges::max_element(active, {}, [](const auto& rate) { return rate.first * rate.second; });
    const double rate = most == active.end() ? 0 : most->first;
    const unsigned rails = most == active.end() ? 0 : most->second;
    const bool lacks_some = !std::has_single_bit(rails) && rails < 8;
    for (const Seen& port : ports_) {
      const auto is_a_fellow = [&](const Seen& other) {
        return other.is_active() && other.rate == rate && other.model == port.model &&
               other.is_infiniband == port.is_infiniband;
      };
      const bool may_be_a_rail =
          lacks_some && (rails == 0 ? port.is_infiniband : std::ranges::any_of(ports_, is_a_fellow));
      add_port(port, may_be_a_rail, rate);
    }
    // Fewer may be all that was asked for.
    constexpr std::size_t whole_list = 4;
    if (ports_.size() >= whole_list) add("rail_count", "", rails);
    ports_.clear();
  }

 private:
  struct Seen {
    std::string name;
    std::string model;
    std::string state;
    std::string physical;
    double rate = unknown;
    bool is_infiniband = true;

    [[nodiscard]] bool is_active() const { return contains(state, "active") && rate > 0; }
  };

  void begin_port(std::string_view number) {
    ports_.push_back({number == "1" ? adapter_ : fmt::format("{}:{}", adapter_, number), model_});
  }

  /// One that is down has the rate 0, by which it is compared with the other hosts' later.
  void add_port(const Seen& port, bool may_be_a_rail, double best) {
    if (port.state.empty() || (contains(port.state, "active") && !port.is_active()))
      return add_doubt("ports_down", port.name, tr("the output of ibstat is cut off"));
    Group& group = add("rail_rate", port.name, port.is_active() ? port.rate : 0, "at_rest");
    if (!port.is_active()) group.note = tr("the port is down ({})", port.physical);
    if (port.is_infiniband && contains_any(port.state, {"init", "armed"})) {
      group.worsen(Health::failed, tr("the port has a link, and no subnet manager has set it up"));
      group.remedy = Action::configure;
    } else if (may_be_a_rail && !port.is_active() &&
               (port.is_infiniband || !contains(port.physical, "Disabled"))) {
      group.worsen(Health::failed, group.note);
    } else if (may_be_a_rail && port.is_active() && port.rate < best) {
      group.worsen(Health::failed, tr("the port runs at {:g}G, and its peers at {:g}G", port.rate, best));
    }
  }

  std::string adapter_;
  std::string model_;
  std::vector<Seen> ports_;
};

}  // namespace

std::unique_ptr<OutputReader> read_ibstat() { return std::make_unique<IbstatReader>(); }

}  // namespace shakedown
