#include "bench/training/rate_reader.h"
#include "bench/training/training.h"

namespace shakedown {

namespace {

using Text = const std::string&;

/// "1,2,4" or "1-12".
std::vector<int> parse_levels(Text text) {
  constexpr int most = 128;
  std::vector<int> levels;
  for (Text item : split(text, ", ")) {
    const std::size_t dash = item.find('-', 1);
    const int first = parse_integer(item.substr(0, dash), 1, most);
    const int last = dash == std::string::npos ? first : parse_integer(item.substr(dash + 1), first, most);
    for (int level = first; level <= last; ++level) add_once(levels, level);
  }
  if (levels.empty()) throw Error("the list is empty");
  std::ranges::sort(levels);
  return levels;
}

std::vector<TrainSweep::BatchChoice> parse_batches(Text text) {
  std::vector<TrainSweep::BatchChoice> choices;
  for (Text item : split(text, ", ")) {
    const Strings parts = split(lower(item), "x:");
    if (parts.size() != 2) throw Error("'{}' is not like 512x2 (batch size x epochs)", item);
    choices.push_back({parse_integer(parts[0], 1, 1'000'000), parse_integer(parts[1], 1, 1000)});
  }
  if (choices.empty()) throw Error("the list is empty");
  return choices;
}

double parse_share(Text text, bool zero_allowed) {
  const double share = to_number(text).value_or(unknown);
  if (!(share < 1 && (share > 0 || (zero_allowed && share == 0)))) {
    throw Error("'{}' is not a fraction between 0 and 1", text);
  }
  return share;
}

/// Numbers and booleans stay what they are in JSON.
void add_metadata(Json& metadata, Text text) {
  const std::size_t equals = text.find('=');
  if (equals == 0 || equals == std::string::npos) throw Error("'{}' is not like experiment=baseline", text);
  const std::string key = text.substr(0, equals);
  if (has(Strings{"results", "raw_measurements", "single_baseline_it_s"}, key)) {
    throw Error("'{}' is measured, and cannot be set", key);
  }
  const Json value = Json::parse(text.substr(equals + 1, 40), nullptr, false);
  metadata[key] = (value.is_number() || value.is_boolean()) && to_text(value) == text.substr(equals + 1)
                      ? value
                      : Json(text.substr(equals + 1));
}

Options workload_options(TrainSweep& sweep) {
  Workload& workload = sweep.settings.workload;
  return {
      {"mode", "MODE", "concurrency, batch or parallel, or several with commas",
       [&](Text text) {
         const Strings modes = some_of("mode", text, {"concurrency", "batch", "parallel"});
         sweep.modes = {modes.begin(), modes.end()};
       }},
      {"--device", "auto|gpu|cpu", "Where to train (the GPU if there is one)",
       [&](Text text) {
         sweep.device = enum_named<TrainSweep::Device>("device", lower(text), Strings{"auto", "gpu", "cpu"});
       }},
      {"--precision", "bf16|fp32", "bf16 with fp32 master weights, or plain fp32 (bf16)",
       [&](Text text) {
         workload.bf16 = one_of("precision", lower(text), {"bf16", "fp32"}) == "bf16";
       }},
      {"--launch", "graph|eager", "How an update is launched (graph; parallel is always eager)",
       [&](Text text) {
         workload.graph = one_of("launch", lower(text), {"graph", "eager"}) == "graph";
       }},
      {"--inputs", "N", "The size of an observation (572)",
       [&](Text text) { workload.inputs = parse_integer(text, 1, 65536); }},
      {"--width", "N", "Of the hidden layers, a multiple of 8 (512; 8192 for parallel)",
       [&](Text text) {
         const int width = parse_integer(text, 8, 65536);
         if (width % 8 != 0) throw Error("{} is not a multiple of 8", width);
         sweep.width = width;
       }},
      {"--depth", "N", "Hidden layers (2; 4 for parallel)",
       [&](Text text) { sweep.depth = parse_integer(text, 1, 256); }},
      {"--samples", "N", "The size of the replay buffer (100000)",
       [&](Text text) { sweep.samples = parse_integer(text, 1, 100'000); }},
      {"--batch-size", "N", "For concurrency (512), and for each rank of parallel (8192)",
       [&](Text text) { sweep.batch = parse_integer(text, 1, 100'000); }},
      {"--seed", "N", "Of the buffer and the weights (1)",
       [&](Text text) { workload.seed = static_cast<std::uint64_t>(parse_integer(text, 0)); }},
      {"--duration", "SECONDS", "Time for each case (3; 1 for batch; at most 60 for --command)",
       [&](Text text) { sweep.duration_s = std::min(parse_positive(text), 1e6); }},
  };
}

Options mode_options(TrainSweep& sweep) {
  TrainCase& settings = sweep.settings;
  return {
      {"--levels", "N,M", "concurrency: numbers of processes (1-12)",
       [&](Text text) { sweep.levels = parse_levels(text); }},
      {"--mps", "on,off", "concurrency: with a private MPS server, without, or both (off)",
       [&](Text text) { sweep.mps = parse_switches(text); }},
      {"--mem-fraction", "F", "concurrency: the share of the GPU's memory that each process takes",
       [&](Text text) { settings.memory_fraction = parse_share(text, false); }},
      {"--command", "CMD", "concurrency: sweep this shell command, and read it/s from its output",
       [&](Text text) {
         if (trim(text).empty()) throw Error("the command is empty");
         settings.command = text;
       }},
      {"--rate-pattern", "REGEX", "Its first group is the command's it/s (tqdm's it/s and s/it)",
       [&](Text text) {
         const RateReader valid(text);
         settings.rate_pattern = text;
       }},
      {"--warmup-fraction", "F", "The share of the command's readings that is warm-up (0.2)",
       [&](Text text) { settings.warmup_share = parse_share(text, true); }},
      {"--meta", "KEY=VALUE ...", "concurrency: a field of your own for results.json",
       [&](Text text) { add_metadata(settings.metadata, text); }},
      {"--batches", "BxE,BxE", "batch: sizes and epochs (64x4,512x2,2048x1)",
       [&](Text text) { sweep.batches = parse_batches(text); }},
      {"--nodes", "N,M", "parallel: node counts (1,2,all)",
       [&](Text text) { sweep.nodes = parse_counts(text); }},
      {"--gpus", "G,H", "parallel: GPUs per node (1,2,4,8)",
       [&](Text text) { sweep.gpus = parse_counts(text); }},
  };
}

}  // namespace

Options TrainSweep::options() { return workload_options(*this) + mode_options(*this); }

}  // namespace shakedown
