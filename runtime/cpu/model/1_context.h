// Switching between stacks. A suspended context is its stack pointer: the registers that a call must preserve are on
// its stack. Kernels never change the floating-point modes, so those are not saved.
#pragma once

#include "runtime/cpu/model/0_language.h"

extern "C" {
// Suspends the caller into `*suspended`, and resumes `next`.
__attribute__((visibility("hidden"))) void cpy_switch(void** suspended, void* next) noexcept;
// Suspends the caller, and calls `function`, which must never return, on the stack below `top`. A null `top` is the
// rest of the caller's own stack.
__attribute__((visibility("hidden"))) void cpy_start(void** suspended, void* top, void (*function)()) noexcept;
}

#if defined(__x86_64__)
asm(R"(
  .pushsection .text
  .macro cpy_suspend
  .irp saved, rbp, rbx, r12, r13, r14, r15
  pushq %\saved
  .endr
  movq %rsp, (%rdi)
  .endm
  .p2align 4
cpy_switch:
  cpy_suspend
  movq %rsi, %rsp
  .irp saved, r15, r14, r13, r12, rbx, rbp
  popq %\saved
  .endr
  ret
cpy_start:
  cpy_suspend
  testq %rsi, %rsi
  cmovneq %rsi, %rsp
  andq $-16, %rsp
  callq *%rdx
  ud2
  .popsection
)");
#elif defined(__aarch64__)
asm(R"(
  .pushsection .text
  .macro cpy_registers move
  \move x19, x20, [sp, #0]
  \move x21, x22, [sp, #16]
  \move x23, x24, [sp, #32]
  \move x25, x26, [sp, #48]
  \move x27, x28, [sp, #64]
  \move x29, x30, [sp, #80]
  \move d8, d9, [sp, #96]
  \move d10, d11, [sp, #112]
  \move d12, d13, [sp, #128]
  \move d14, d15, [sp, #144]
  .endm
  .macro cpy_suspend
  sub sp, sp, #160
  cpy_registers stp
  mov x9, sp
  str x9, [x0]
  .endm
  .p2align 4
cpy_switch:
  cpy_suspend
  mov sp, x1
  cpy_registers ldp
  add sp, sp, #160
  ret
cpy_start:
  cpy_suspend
  cbz x1, 1f
  mov sp, x1
1:
  blr x2
  brk #0
  .popsection
)");
#else
#error "cudapy's CPU device runs on x86-64 and AArch64 only"
#endif

namespace cpy {
namespace cpu {

// The entry that this host thread is in, while its blocks run.
static thread_local void* suspended_entry;

[[noreturn]] inline void return_to_entry() {
  void* abandoned;
  cpy_switch(&abandoned, suspended_entry);
  __builtin_unreachable();
}

// Set once a thread has ended early, which only a fault makes it do.
static thread_local bool gave_up;

// A thread gives way only after this many operations by which it could be waiting, so that most never do.
constexpr int kPatience = 64;
static thread_local int patience;
// Null while threads run one after the other, with no fibers.
static thread_local void (*give_way)();

}  // namespace cpu

// After a fault it is unspecified which other threads run, so this ends all that this host thread still had to.
[[noreturn]] __attribute__((cold)) inline void exit_thread() {
  cpu::gave_up = true;
  cpu::return_to_entry();
}

__forceinline__ void let_others_run() {
  if (--cpu::patience >= 0) return;
  cpu::patience = cpu::kPatience;
  if (cpu::give_way != nullptr) cpu::give_way();
}

__forceinline__ cpu::U64 stack_pointer() { return cpu::U64(__builtin_frame_address(0)); }

}  // namespace cpy
