#include "bench/rdma/verbs/payload.h"

#include <bit>
#include <cstdlib>
#include <cstring>

#include "lib/core/hash.h"
#include "lib/core/units.h"

namespace shakedown {

namespace {

constexpr std::uint64_t page_bytes = 64 * kib;

constexpr std::uint64_t rounded_up(std::uint64_t bytes, std::uint64_t unit) {
  return (bytes + unit - 1) / unit * unit;
}

void free_host_memory(std::byte* memory) { std::free(memory); }

class HostMemory final : public LinkMemory {
 public:
  explicit HostMemory(std::uint64_t bytes)
      : memory_(static_cast<std::byte*>(std::aligned_alloc(page_bytes, bytes))) {
    if (!memory_) throw Error("cannot allocate {}", format_size(bytes));
  }

  [[nodiscard]] std::byte* address() const override { return memory_.get(); }
  void write(std::uint64_t offset, std::span<const std::byte> bytes) override {
    std::memcpy(address() + offset, bytes.data(), bytes.size());
  }
  void read(std::uint64_t offset, std::span<std::byte> bytes) const override {
    std::memcpy(bytes.data(), address() + offset, bytes.size());
  }
  [[nodiscard]] Descriptor dma_buf(bool /*over_pcie*/) const override { return {}; }

 private:
  Owner<std::byte*, free_host_memory> memory_;
};

std::vector<std::uint64_t> random_words(std::uint64_t seed, std::uint64_t bytes, std::uint64_t flip = 0) {
  std::vector<std::uint64_t> words(bytes / sizeof(std::uint64_t));
  std::uint64_t counter = scramble(seed);
  for (std::uint64_t& word : words) word = scramble(++counter) ^ flip;
  return words;
}

}  // namespace

Payload::Payload(std::uint64_t message_bytes, int queue_pairs, int depth,
                 const std::function<std::unique_ptr<LinkMemory>(std::uint64_t)>& make_gpu_memory)
    : message_bytes_(message_bytes),
      stride_(rounded_up(message_bytes, 64)),
      // A ring much larger than this would measure the host's memory and not its cache, as perftest does not.
      slots_(std::bit_floor(
          std::clamp<std::uint64_t>(256 * kib / stride_, 1, static_cast<std::uint64_t>(depth)))),
      area_bytes_(rounded_up(static_cast<std::uint64_t>(queue_pairs) * slots_ * stride_, page_bytes)),
      used_bytes_(static_cast<std::uint64_t>(queue_pairs) * slots_ * stride_),
      memory_(make_gpu_memory ? make_gpu_memory(total_bytes())
                              : std::make_unique<HostMemory>(total_bytes())) {}

void Payload::prepare(std::uint64_t own_seed, std::uint64_t peer_seed) {
  const std::vector<std::uint64_t> data = random_words(own_seed, used_bytes_);
  const std::vector<std::uint64_t> poison = random_words(peer_seed, used_bytes_, ~std::uint64_t{0});
  memory_->write(0, std::as_bytes(std::span(data)));
  memory_->write(area_bytes_, std::as_bytes(std::span(poison)));
}

std::uint64_t Payload::count_wrong(std::uint64_t peer_seed, std::uint64_t flag_bytes) const {
  const std::vector<std::uint64_t> words = random_words(peer_seed, used_bytes_);
  const std::span<const std::byte> expected = std::as_bytes(std::span(words));
  std::vector<std::byte> arrived(used_bytes_);
  memory_->read(area_bytes_, arrived);
  std::uint64_t wrong = 0;
  for (std::uint64_t slot = 0; slot < used_bytes_; slot += stride_) {
    for (std::uint64_t at = slot; at < slot + message_bytes_ - flag_bytes; ++at) {
      wrong += arrived[at] != expected[at] ? 1U : 0U;
    }
  }
  return wrong;
}

}  // namespace shakedown
