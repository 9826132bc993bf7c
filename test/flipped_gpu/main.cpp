// The programs on a real GPU, with one bit of its memory flipped behind their backs. For node_check it is in
// the memory that the pattern test is about to read, and in the 200th product. For nccl_matrix it is in all
// that rank 1 is about to send. The linker's --wrap sends the product's calls through here.
//
// The item corruption follows FLIP_ONCE, FLIP_EACH and FLIP_ALWAYS, each a rank. That rank has the lowest bit
// of one result flipped: once in all, once each time that it turns to a computation, or in every result.

#include "bench/collectives/matrix.h"
#include "bench/collectives/nccl/pattern_kernels.h"
#include "bench/node/node.h"
#include "lib/core/process/process.h"
#include "lib/device/cublas/gemm.h"
#include "lib/device/cuda/arithmetic_kernels.h"
#include "lib/device/cuda/check_kernels.h"
#include "lib/device/devices.h"

namespace {

bool is_the_matrix() { return shakedown::contains(program_invocation_short_name, "nccl_matrix"); }

bool is_rank(const std::string& rank) {
  return shakedown::contains(shakedown::process_environment()["NCCL_DEBUG_FILE"], "rank" + rank + ".");
}

bool is_named_by(const char* variable) { return is_rank(shakedown::process_environment()[variable]); }

bool& has_new_input() {
  static bool is_new = false;
  return is_new;
}

void flip_a_bit(const void* memory, cudaStream_t stream, std::size_t offset = 12345,
                std::byte bit = std::byte{1}) {
  using shakedown::check_cuda;
  std::byte* place = static_cast<std::byte*>(const_cast<void*>(memory)) + offset;
  std::byte value{};
  check_cuda(cudaStreamSynchronize(stream), "waiting");
  check_cuda(cudaMemcpy(&value, place, 1, cudaMemcpyDeviceToHost), "reading a byte");
  value ^= bit;
  check_cuda(cudaMemcpy(place, &value, 1, cudaMemcpyHostToDevice), "writing a byte");
  check_cuda(cudaDeviceSynchronize(), "waiting");
}

}  // namespace

using Read = decltype(shakedown::launch_read_memory);
using Compare = decltype(shakedown::launch_compare_and_spoil);
Read read_flipped asm("__wrap_" SHAKEDOWN_READ_SYMBOL);
Read read_really asm("__real_" SHAKEDOWN_READ_SYMBOL);
Compare compare_flipped asm("__wrap_" SHAKEDOWN_COMPARE_SYMBOL);
Compare compare_really asm("__real_" SHAKEDOWN_COMPARE_SYMBOL);

using Write = decltype(shakedown::launch_write_pattern);
Write write_flipped asm("__wrap_" SHAKEDOWN_WRITE_SYMBOL);
Write write_really asm("__real_" SHAKEDOWN_WRITE_SYMBOL);

using Hash = decltype(shakedown::launch_hash_and_spoil);
Hash hash_flipped asm("__wrap_" SHAKEDOWN_HASH_SYMBOL);
Hash hash_really asm("__real_" SHAKEDOWN_HASH_SYMBOL);

using Fill = decltype(shakedown::launch_fill_normal);
Fill fill_noted asm("__wrap_" SHAKEDOWN_FILL_SYMBOL);
Fill fill_really asm("__real_" SHAKEDOWN_FILL_SYMBOL);

cudaError_t fill_noted(void* matrix, cudaDataType type, std::uint64_t count, std::uint64_t seed,
                       cudaStream_t stream, shakedown::Scales scales) {
  has_new_input() = true;
  return fill_really(matrix, type, count, seed, stream, scales);
}

cudaError_t hash_flipped(void* result, std::uint64_t bytes, unsigned long long* hash, cudaStream_t stream) {
  static int results = 0;
  static const std::array planted{is_named_by("FLIP_ONCE"), is_named_by("FLIP_EACH"),
                                  is_named_by("FLIP_ALWAYS")};
  const auto [once, each, always] = planted;
  if ((once && ++results == 100) || (each && std::exchange(has_new_input(), false)) || always)
    flip_a_bit(result, stream, bytes / 2);
  return hash_really(result, bytes, hash, stream);
}

cudaError_t write_flipped(const shakedown::Pattern& pattern, void* data, bool poisoned, cudaStream_t stream) {
  const cudaError_t outcome = write_really(pattern, data, poisoned, stream);
  // A bit of the exponent, since a sum could round a low one away.
  if (is_the_matrix() && !poisoned && pattern.length > 1 && is_rank("1"))
    flip_a_bit(data, stream, 3, std::byte{0x40});
  return outcome;
}

cudaError_t read_flipped(const void* memory, std::uint64_t bytes, shakedown::MemoryPattern pattern,
                         unsigned long long* wrong, int variant, cudaStream_t stream) {
  static int reads = 0;
  if (pattern.flip == 0xaaaaaaaaU && ++reads == 3) flip_a_bit(memory, stream);
  return read_really(memory, bytes, pattern, wrong, variant, stream);
}

cudaError_t compare_flipped(void* product, const void* reference, std::uint64_t bytes,
                            unsigned long long* wrong, cudaStream_t stream) {
  static int products = 0;
  if (++products == 200 && !is_the_matrix()) flip_a_bit(product, stream);
  return compare_really(product, reference, bytes, wrong, stream);
}

int main(int argc, char** argv) {
  using namespace shakedown;
  return run_program(is_the_matrix() ? matrix_program() : node_program(), argc, argv);
}
