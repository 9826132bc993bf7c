// node_check on a real GPU, with one bit of its memory flipped behind its back: in the memory that the
// pattern test is about to read, and in the 200th product. The linker's --wrap sends the product's calls
// through here.

#include "lib/device/cuda/check_kernels.h"
#include "bench/node/node.h"
#include "lib/device/cublas/gemm.h"
#include "lib/device/devices.h"

namespace {

void flip_a_bit(const void* memory, cudaStream_t stream) {
  using shakedown::check_cuda;
  std::byte* place = static_cast<std::byte*>(const_cast<void*>(memory)) + 12345;
  std::byte value{};
  check_cuda(cudaStreamSynchronize(stream), "waiting");
  check_cuda(cudaMemcpy(&value, place, 1, cudaMemcpyDeviceToHost), "reading a byte");
  value ^= std::byte{1};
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

cudaError_t read_flipped(const void* memory, std::uint64_t bytes, shakedown::MemoryPattern pattern,
                         unsigned long long* wrong, int variant, cudaStream_t stream) {
  static int reads = 0;
  if (pattern.flip == 0xaaaaaaaaU && ++reads == 3) flip_a_bit(memory, stream);
  return read_really(memory, bytes, pattern, wrong, variant, stream);
}

cudaError_t compare_flipped(void* product, const void* reference, std::uint64_t bytes,
                            unsigned long long* wrong, cudaStream_t stream) {
  static int products = 0;
  if (++products == 200) flip_a_bit(product, stream);
  return compare_really(product, reference, bytes, wrong, stream);
}

int main(int argc, char** argv) { return shakedown::run_program(shakedown::node_program(), argc, argv); }
