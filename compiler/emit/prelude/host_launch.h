// One launch from the host: its arguments, its grids, and what the kernel reports.
#pragma once

#include "host_messages.h"

#ifndef __CUDACC_RTC__
#include <stdint.h>

#include <algorithm>
#include <initializer_list>
#include <vector>

namespace cpy::host {

class Launch {
 public:
  bool whole_blocks = false;
  bool prints = false;
  size_t stack_margin_bytes = 0;
  Messages messages;

  Launch(int64_t nx, int64_t ny, int64_t nz) : threads_{nx, ny, nz} {
    if (ny != 1 || nz != 1) set_block(32, 8, 1, 0);
  }
  Launch(const Launch&) = delete;
  ~Launch() {
    if (reports_ != nullptr) cudaFree(reports_);
  }

  void set_block(int64_t x, int64_t y, int64_t z, int64_t shared_bytes) {
    block_[0] = x, block_[1] = y, block_[2] = z;
    shared_bytes_ = shared_bytes;
  }

  void set_bytes(size_t slot, const void* bytes, size_t size) {
    slots_.resize(std::max(slots_.size(), slot + size / sizeof(Word) + 1));
    memcpy(&slots_[slot], bytes, size);
  }

  template <class T> void set(size_t slot, T value) { set_bytes(slot, &value, sizeof value); }

  // The elements of an array of arrays, from the offsets of its levels.
  int64_t count_items(int64_t rows, std::initializer_list<const int64_t*> levels) {
    for (const int64_t* offsets : levels) {
      if (rows > 0) ok(cudaMemcpy(&rows, offsets + rows, sizeof rows, cudaMemcpyDefault));
    }
    return rows;
  }

  // `parameters` lists the slots that the kernel takes, in ascending order.
  int run(const void* kernel, std::initializer_list<size_t> parameters) {
    for (int axis = 0; axis < 3; ++axis) {
      if (threads_[axis] < 0 || block_[axis] < 1 || block_[axis] > 1024) return cudaErrorInvalidConfiguration;
    }
    if (shared_bytes_ < 0 || shared_bytes_ > INT32_MAX) return cudaErrorInvalidValue;
    if (threads_[0] == 0 || threads_[1] == 0 || threads_[2] == 0) return cudaSuccess;
    std::vector<void*> arguments;
    for (const size_t slot : parameters) arguments.push_back(&slots_[slot]);
    const bool reports = parameters.size() != 0 && *parameters.begin() == kStatus;
    const bool ran = ok(error_) && reserve_memory(kernel) && (!reports || make_reports()) &&
                     launch_grids(kernel, arguments.data()) && ok(cudaStreamSynchronize(0));
    return ran && reports ? show_reports() : error_;
  }

 private:
  enum Slot {
    kStatus = 0,
    kTag = 1,
    kStackBytes = 2,
    kSharedBytes = 3,
    kExtents = 4,
    kBlock = 7,
    kOrigin = 10,
    kInputs = 15
  };
  static constexpr size_t kRecursionBytes = 4096;
  static constexpr size_t kPrintWords = 1 << 20;

  // In device memory, with the printed words after it.
  struct Reports {
    Status status;
    FaultRecord fault;
  };

  bool ok(cudaError_t result) {
    if (error_ == cudaSuccess) error_ = result;
    return error_ == cudaSuccess;
  }

  bool reserve_memory(const void* kernel) {
    slots_[kSharedBytes] = shared_bytes_;
    if (shared_bytes_ > 0)
      ok(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, int(shared_bytes_)));
    if (stack_margin_bytes == 0) return ok(error_);
    cudaFuncAttributes attributes;
    size_t limit = 0;
    if (!ok(cudaFuncGetAttributes(&attributes, kernel)) || !ok(cudaDeviceGetLimit(&limit, cudaLimitStackSize)))
      return false;
    const size_t wanted = attributes.localSizeBytes + stack_margin_bytes + kRecursionBytes;
    slots_[kStackBytes] = std::max(limit, wanted) - attributes.localSizeBytes;
    return limit >= wanted || ok(cudaDeviceSetLimit(cudaLimitStackSize, (wanted + 15) / 16 * 16));
  }

  bool make_reports() {
    const size_t words = prints ? kPrintWords : 0;
    const size_t size = sizeof(Reports) + words * sizeof(Word);
    if (!ok(cudaMalloc(&reports_, size))) return false;
    const Status status = {0, &reports_->fault, 0, 0, words, (Word*)(reports_ + 1)};
    slots_[kStatus] = Word(&reports_->status);
    slots_[kTag] = 1;
    return ok(cudaMemset(reports_, 0, size)) &&
           ok(cudaMemcpy(reports_, &status, sizeof status, cudaMemcpyHostToDevice));
  }

  // Several, if one grid cannot hold all the blocks.
  bool launch_grids(const void* kernel, void** arguments) {
    const Word most[3] = {2147483647, 65535, 65535};
    Word blocks[3];
    for (int axis = 0; axis < 3; ++axis) {
      blocks[axis] = (threads_[axis] - 1) / block_[axis] + 1;
      slots_[kExtents + axis] = whole_blocks ? blocks[axis] * block_[axis] : threads_[axis];
      slots_[kBlock + axis] = block_[axis];
    }
    Word* const origin = &slots_[kOrigin];
    const auto extent = [&](int axis) { return unsigned(std::min(most[axis], blocks[axis] - origin[axis])); };
    for (origin[2] = 0; origin[2] < blocks[2]; origin[2] += most[2]) {
      for (origin[1] = 0; origin[1] < blocks[1]; origin[1] += most[1]) {
        for (origin[0] = 0; origin[0] < blocks[0]; origin[0] += most[0]) {
          const dim3 grid(extent(0), extent(1), extent(2));
          if (!ok(cudaLaunchKernel(kernel, grid, dim3(block_[0], block_[1], block_[2]), arguments, shared_bytes_, 0)))
            return false;
        }
      }
    }
    return true;
  }

  int show_reports() {
    Reports reports;
    if (!ok(cudaMemcpy(&reports, reports_, sizeof reports, cudaMemcpyDeviceToHost))) return error_;
    if (reports.status.print_used != 0 && !show_prints(reports.status)) return error_;
    const FaultRecord& fault = reports.fault;
    if (fault.ready == 0) return cudaSuccess;
    fprintf(stderr, "%s, in thread (%lld, %lld, %lld)\n", messages.text(fault.site, fault.values).c_str(),
            fault.thread[0], fault.thread[1], fault.thread[2]);
    return -1;
  }

  bool show_prints(const Status& status) {
    std::vector<Word> words(std::min(status.print_used, status.print_capacity));
    if (!ok(cudaMemcpy(words.data(), status.print_words, words.size() * sizeof(Word), cudaMemcpyDeviceToHost)))
      return false;
    for (size_t at = 0; at + 1 < words.size() && words[at + 1] != 0; at += 2 + uint32_t(words[at])) {
      const std::string text = messages.text(unsigned(words[at] >> 32), words.data() + at + 2);
      fwrite(text.data(), 1, text.size(), stdout);
    }
    fflush(stdout);
    if (status.print_dropped != 0)
      fprintf(stderr, "%llu prints were dropped: the buffer was full\n", status.print_dropped);
    return true;
  }

  int64_t threads_[3];
  int64_t block_[3] = {256, 1, 1};
  int64_t shared_bytes_ = 0;
  std::vector<Word> slots_ = std::vector<Word>(kInputs);
  Reports* reports_ = nullptr;
  cudaError_t error_ = cudaSuccess;
};

}  // namespace cpy::host
#endif
