#include "analysis/import/readings/readings.h"
#include "lib/core/units.h"

namespace shakedown {
namespace {

/// The parts of "0 - 812  (WARNING!)- 0", or of "61 C - -- - 63 C".
Strings cells_of(std::string_view list) {
  Strings cells;
  for (std::size_t end = 0; !list.empty(); list.remove_prefix(std::min(end + 2, list.size()))) {
    end = std::min(list.find("- ", list.starts_with("-- ") ? 3 : 0), list.size());
    cells.emplace_back(trim(list.substr(0, end)));
  }
  return cells;
}

class GpuBurnReader final : public OutputReader {
 public:
  bool read(const LogLine& line) override {
    const std::string_view text = trim(line.body);
    if (text.starts_with("Burning for ")) {
      finish();
      double& seconds = run.loads["stress"].amounts["stress_s"];
      seconds = std::fmax(seconds, leading_number(after(text, "for ")));
    }
    if (text.starts_with("GPU ") && contains(text, "(UUID: ")) name_ = trim(after(text, ": ", "("));
    if (text.starts_with("Initialized device "))
      kind_ = text.substr(std::min(text.find("), using"), text.size()));
    if (text.starts_with("Burning for ") || text.starts_with("Initialized device ")) is_open_ = true;
    if (contains(text, "proc'd: ")) return read_progress(text);
    if (text.starts_with("Tested ") && text.ends_with("GPUs:")) {
      if (expected_ > 0) finish();
      expected_ = to_unsigned(after(text, "Tested ")).value_or(0);
      return is_open_ = true;
    }
    const Field field(text);
    if (expected_ > 0 && field.key.starts_with("GPU ") && (field.value == "OK" || field.value == "FAULTY")) {
      gpus_[gpu_part(field.key.substr(4))].verdict = field.value;
      return true;
    }
    return is_open_ && (text.starts_with("Kill") || text.starts_with("Using SIGKILL"));
  }

  void finish() override {
    if (!std::exchange(is_open_, false)) return;
    run.gpu_name = name_;
    const auto judged =
        std::ranges::count_if(gpus_, [](const auto& gpu) { return !gpu.second.verdict.empty(); });
    if (expected_ == 0 || std::cmp_less(judged, expected_))
      add_doubt("stress", "", tr("gpu-burn did not reach its verdict: it was killed, or the log is cut off"));
    for (const auto& [gpu, seen] : gpus_) add_gpu(gpu, seen);
    gpus_.clear();
    expected_ = 0;
  }

 private:
  struct Seen {
    std::string verdict;
    double products = unknown;
    double gflops = unknown;
    double errors = 0;
    double temperature = unknown;
    bool died = false;
  };

  bool read_progress(std::string_view text) {
    is_open_ = true;
    const auto part = [&](std::string_view start, std::string_view end) {
      const std::string_view rest = after(text, start, "");
      return cells_of(rest.substr(0, rest.find(end)));
    };
    const Strings work = part("proc'd: ", "errors:");
    const Strings errors = part("errors: ", "temps:");
    const Strings heat = part("temps: ", "\r");
    for (std::size_t index = 0; index < std::min({work.size(), errors.size(), std::size_t{1024}}); ++index) {
      Seen& gpu = gpus_[fmt::format("GPU {}", index)];
      gpu.products = leading_number(work[index]);
      gpu.gflops = leading_number(after(work[index], "("));
      gpu.errors = std::fmax(gpu.errors, leading_number(errors[index]));
      gpu.died = gpu.died || contains(errors[index], "DIED");
      if (index < heat.size()) gpu.temperature = std::fmax(gpu.temperature, leading_number(heat[index]));
    }
    return true;
  }

  void add_gpu(const std::string& gpu, const Seen& seen) {
    Group& errors = add("stress_errors", gpu, std::fmax(seen.errors, seen.verdict == "FAULTY" ? 1 : 0));
    if (errors.points[0].value > 0) errors.note = tr("gpu-burn found wrong values, and so calls it FAULTY");
    if (seen.died) add_fault("stress", gpu, tr("gpu-burn's process died"), Action::retest);
    if (!seen.died && seen.products == 0) add_doubt("stress", gpu, tr("gpu-burn finished no product on it"));
    if (seen.temperature > 0) add("stress_temperature", gpu, seen.temperature);
    if (seen.died || !(seen.gflops > 0)) return;
    // Which type it gives the tensor cores depends on its version.
    const bool is_plain = !kind_.empty() && !contains(kind_, "Tensor");
    add(contains(kind_, "DOUBLES") ? "gemm_fp64" : "gemm_fp32", gpu, seen.gflops / 1000,
        is_plain ? "" : "tensor_cores");
  }

  bool is_open_ = false;
  std::string name_;
  std::string kind_;
  std::uint64_t expected_ = 0;
  std::map<std::string, Seen> gpus_;
};

}  // namespace

std::unique_ptr<OutputReader> read_gpu_burn() { return std::make_unique<GpuBurnReader>(); }

}  // namespace shakedown
