#include "lib/device/cublas/computations.h"

#include <numeric>
#include <set>

#include "lib/device/cuda/arithmetic_kernels.h"
#include "test/support/catch.h"

namespace shakedown {
namespace {

template <typename Value>
std::vector<Value> fetched(const void* memory, std::size_t count) {
  std::vector<Value> values(count);
  check_cuda(cudaDeviceSynchronize(), "waiting");
  check_cuda(cudaMemcpy(values.data(), memory, count * sizeof(Value), cudaMemcpyDeviceToHost), "copy");
  return values;
}

TEST_CASE("the kernels beside the products compute what they are named for") {
  constexpr std::size_t count = std::size_t{16} * row_length;
  const CudaStream stream = make_stream();
  const DeviceMemory input = allocate_on_gpu(count * sizeof(double));
  const DeviceMemory output = allocate_on_gpu(count * sizeof(double));
  check_cuda(launch_fill_normal(input.get(), CUDA_R_64F, count, 1, stream.get()), "fill");
  const std::vector<double> values = fetched<double>(input.get(), count);
  const auto last = [&](auto launch, std::size_t results) {
    check_cuda(launch({CUDA_R_64F, input.get(), count, output.get()}, stream.get()), "launch");
    return fetched<double>(output.get(), results).back();
  };
  const auto row = values.end() - row_length;
  const double squares = std::inner_product(row, values.end(), row, 0.0);
  CHECK(std::abs(last(launch_reduction, 16) - std::accumulate(row, values.end(), 0.0)) < 1e-11);
  CHECK(std::abs(last(launch_normalisation, count) - values.back() / std::sqrt(squares / row_length)) <
        1e-13);
  const std::array functions{std::exp(-std::abs(values[0])), std::log(std::abs(values[32])),
                             std::sin(values[64]),           std::tanh(values[96]),
                             std::erf(values[128]),          1 / std::sqrt(std::abs(values[160]))};
  for (std::size_t which = 0; which < functions.size(); ++which)
    CHECK(std::abs(last(launch_transcendentals, 32 * which + 1) - functions.at(which)) < 1e-13);

  std::vector<std::uint64_t> places(count / values_per_place);
  for (const std::uint64_t value : fetched<std::uint64_t>(input.get(), count))
    places[value % (places.size() - 1)] += value;
  check_cuda(launch_scatter({CUDA_R_64I, input.get(), count, output.get()}, stream.get()), "launch");
  CHECK(fetched<std::uint64_t>(output.get(), places.size()) == places);
}

TEST_CASE("each computation repeats, has a hash of its own, and has results that vary", "[cublas]") {
  const GemmStream stream;
  std::set<std::uint64_t> seen;
  for (const ComputationKind& kind : computation_kinds()) {
    for (const InputRange range : input_ranges) {
      INFO(kind.name() << " in range " << static_cast<int>(range));
      const Computation computation(stream, kind, range, 256);
      if (!computation.is_possible()) continue;
      const std::vector<std::uint64_t> hashes = computation.hashes(2);
      CHECK(hashes[0] == hashes[1]);
      CHECK(seen.insert(hashes[0]).second);
      // Results that have vanished or overflowed are all alike, and would hide an error.
      computation.enqueue();
      const auto words = fetched<std::uint64_t>(computation.result().data(), computation.result().size() / 8);
      CHECK(2 * std::set(words.begin(), words.end()).size() > words.size());
    }
  }
  CHECK(seen.size() >= 20 * input_ranges.size());
}

TEST_CASE("a hash changes with any one bit, and leaves the result spoilt") {
  const CudaStream stream = make_stream();
  std::vector<std::uint64_t> words(2 * row_length + 2, 5);
  const DeviceMemory memory = allocate_on_gpu(8 * words.size());
  WrongCounter hash(stream.get());
  std::set<std::uint64_t> seen;
  const auto is_new = [&] {
    check_cuda(
        cudaMemcpyAsync(memory.get(), words.data(), 8 * words.size(), cudaMemcpyHostToDevice, stream.get()),
        "copy");
    check_cuda(launch_hash_and_spoil(memory.get(), 8 * words.size(), hash.get(), stream.get()), "hash");
    return seen.insert(hash.take()).second;
  };
  CHECK(is_new());
  CHECK(!is_new());
  for (const std::size_t place : {std::size_t{0}, std::size_t{1}, std::size_t{777}, words.size() - 1}) {
    for (unsigned bit = 0; bit < 64; ++bit) {
      words[place] ^= std::uint64_t{1} << bit;
      CHECK(is_new());
      words[place] = 5;
    }
  }
  CHECK(fetched<std::uint64_t>(memory.get(), words.size()) == std::vector(words.size(), ~std::uint64_t{0}));
}

}  // namespace
}  // namespace shakedown
