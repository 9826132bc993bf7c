#include "bench/collectives/nccl/pattern_kernels.h"

#include <cstring>

#include "bench/collectives/operation.h"
#include "lib/core/units.h"
#include "lib/device/cuda/cuda_support.h"
#include "test/support/catch.h"

namespace shakedown {
namespace {

/// A buffer on the GPU that holds a pattern, and can be tampered with.
class DeviceData {
 public:
  DeviceData(const Pattern& pattern, bool poisoned) : pattern_(pattern) {
    check_cuda(launch_write_pattern(pattern, memory_.get(), poisoned, nullptr), "write");
  }

  [[nodiscard]] std::uint64_t bytes() const {
    return pattern_.blocks * pattern_.length * bytes_of(pattern_.type);
  }
  std::byte* at(std::uint64_t offset) { return static_cast<std::byte*>(memory_.get()) + offset; }

  std::vector<std::byte> download(std::uint64_t offset, std::uint64_t count) {
    std::vector<std::byte> copy(count);
    check_cuda(cudaMemcpy(copy.data(), at(offset), count, cudaMemcpyDeviceToHost), "download");
    return copy;
  }

  void upload(std::uint64_t offset, const std::vector<std::byte>& data) {
    check_cuda(cudaMemcpy(at(offset), data.data(), data.size(), cudaMemcpyHostToDevice), "upload");
  }

  void flip_bit(std::uint64_t offset) { upload(offset, {download(offset, 1)[0] ^ std::byte{1}}); }

  std::uint64_t wrong() {
    const auto counter = make_cuda<DeviceMemory>("cudaMalloc", [](auto* out) { return cudaMalloc(out, 8); });
    unsigned long long count = 0;
    check_cuda(cudaMemset(counter.get(), 0, 8), "clear");
    check_cuda(
        launch_count_wrong(pattern_, memory_.get(), static_cast<unsigned long long*>(counter.get()), nullptr),
        "count");
    check_cuda(cudaMemcpy(&count, counter.get(), 8, cudaMemcpyDeviceToHost), "download");
    return count;
  }

 private:
  Pattern pattern_;
  DeviceMemory memory_ =
      make_cuda<DeviceMemory>("cudaMalloc", [this](auto* out) { return cudaMalloc(out, bytes()); });
};

}  // namespace

TEST_CASE(
    "the GPU's checker agrees with the host's data, and catches poison, a flipped bit and swapped halves") {
  for (const std::string& test : collective_names()) {
    for (const std::string& name : data_type_names()) {
      CAPTURE(test, name);
      const DataType type = parse_data_type(name);
      const CollectiveTraits& collective = parse_collective(test);
      const Pattern pattern =
          expectation_of(collective, type, geometry_of(collective, type, 1'000'000, 12), 5, 12, 7).output;
      const std::uint64_t elements = pattern.blocks * pattern.length;
      CHECK(DeviceData(pattern, true).wrong() == elements);

      DeviceData data(pattern, false);
      CHECK(data.wrong() == 0);
      std::vector<std::byte> copy = data.download(0, data.bytes());
      const std::uint64_t last = element_of(pattern, pattern.blocks - 1, pattern.length - 1);
      CHECK(std::memcmp(&copy[copy.size() - bytes_of(type)], &last, bytes_of(type)) == 0);
      data.flip_bit(data.bytes() - bytes_of(type));
      CHECK(data.wrong() == 1);
      std::rotate(copy.begin(), copy.begin() + std::ssize(copy) / 2, copy.end());
      data.upload(0, copy);
      CHECK(data.wrong() > elements * 9 / 10);
    }
  }
}

TEST_CASE("the GPU's checker reaches past 2^32 elements", "[large]") {
  DeviceData data({.type = DataType::uint8, .seed = 1, .length = 8 * gib}, false);
  CHECK(data.wrong() == 0);
  CHECK(data.download(0, 64) != data.download(4 * gib, 64));
  for (const std::uint64_t offset : {2 * gib, 4 * gib, 8 * gib - 1}) data.flip_bit(offset);
  CHECK(data.wrong() == 3);
}

}  // namespace shakedown
