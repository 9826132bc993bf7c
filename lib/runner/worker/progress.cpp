#include "lib/runner/worker/progress.h"

#include <sys/mman.h>
#include <unistd.h>

#include "lib/core/error.h"

namespace shakedown {

Progress::Progress() : Progress(Descriptor(::memfd_create("shakedown-progress", MFD_CLOEXEC))) {}

Progress::Progress(Descriptor memory) : memory_(std::move(memory)) {
  if (::ftruncate(memory_.get(), sizeof(Page)) != 0) throw_system_error("share memory with a worker");
  void* address = ::mmap(nullptr, sizeof(Page), PROT_READ | PROT_WRITE, MAP_SHARED, memory_.get(), 0);
  if (reinterpret_cast<std::intptr_t>(address) == -1) throw_system_error("share memory with a worker");
  page_.reset(static_cast<Page*>(address));
}

void Progress::unmap(Page* page) { ::munmap(page, sizeof(Page)); }

void Progress::reset(std::string_view step) {
  begin_step(step);
  page_->count = 0;
}

void Progress::begin_step(std::string_view name) {
  for (std::size_t i = 0; i < page_->step.size(); ++i) {
    page_->step[i].store(i < name.size() ? name[i] : '\0', std::memory_order_relaxed);
  }
  advance();
}

std::string Progress::step() const {
  std::string name;
  for (const auto& letter : page_->step) {
    if (const char c = letter.load(std::memory_order_relaxed); c != '\0') name += c;
  }
  return name;
}

}  // namespace shakedown
