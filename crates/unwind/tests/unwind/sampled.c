// A program without a C library that samples itself inside a signal handler. It writes the words pc, stack
// pointer and frame pointer, then its stack.

typedef unsigned long word;
#define FUNCTION __attribute__((noinline, used))
#define REGISTER(name, which, value) register word name __asm__(which) = value
#define ASSEMBLY(name, code) __asm__(".text; .globl " name "; .type " name ", %function;" name ":" code "; .size " name ", . - " name)

#if defined(__aarch64__)
enum { WRITE = 64, EXIT = 93, GETPID = 172, KILL = 129, RT_SIGACTION = 134 };
#define CALL "svc 0"
#define ARGUMENTS REGISTER(n, "x8", number); REGISTER(r0, "x0", a); REGISTER(r1, "x1", b); REGISTER(r2, "x2", c); REGISTER(r3, "x3", d)
#define RESULT "x0"
#define CAPTURE "adr %0, .; mov %1, sp; mov %2, x29"
ASSEMBLY("_start", "mov x29, 0; bl outer; nop");
ASSEMBLY("restorer", "mov x8, 139; svc 0");
#elif defined(__arm__)
enum { WRITE = 4, EXIT = 1, GETPID = 20, KILL = 37, RT_SIGACTION = 174 };
#define CALL "mov ip, r7; mov r7, r4; svc 0; mov r7, ip"
#define CLOBBERED "ip",
#define ARGUMENTS REGISTER(n, "r4", number); REGISTER(r0, "r0", a); REGISTER(r1, "r1", b); REGISTER(r2, "r2", c); REGISTER(r3, "r3", d)
#define RESULT "r0"
#define CAPTURE "mov %0, pc; mov %1, sp; mov %2, r7"
ASSEMBLY("_start", "bl outer; nop");
#if SIGINFO
ASSEMBLY("restorer", "mov r7, 173; svc 0");
#else
ASSEMBLY("restorer", "mov r7, 119; svc 0");
#endif
#elif defined(__x86_64__)
enum { WRITE = 1, EXIT = 60, GETPID = 39, KILL = 62, RT_SIGACTION = 13 };
#define CALL "syscall"
#define CLOBBERED "rcx", "r11",
#define ARGUMENTS REGISTER(n, "rax", number); REGISTER(r0, "rdi", a); REGISTER(r1, "rsi", b); REGISTER(r2, "rdx", c); REGISTER(r3, "r10", d)
#define RESULT "rax"
#define CAPTURE "lea 0(%%rip), %0; mov %%rsp, %1; mov %%rbp, %2"
ASSEMBLY("_start", "call outer; nop");
ASSEMBLY("restorer", "mov $15, %rax; syscall");
#else
enum { WRITE = 4, EXIT = 1, GETPID = 20, KILL = 37, RT_SIGACTION = 174 };
#define CALL "int $0x80"
#define ARGUMENTS REGISTER(n, "eax", number); REGISTER(r0, "ebx", a); REGISTER(r1, "ecx", b); REGISTER(r2, "edx", c); REGISTER(r3, "esi", d)
#define RESULT "eax"
#define CAPTURE "1: mov $1b, %0; mov %%esp, %1; mov %%ebp, %2"
ASSEMBLY("_start", "call outer; nop");
#if SIGINFO
ASSEMBLY("restorer", "mov $173, %eax; int $0x80");
#else
ASSEMBLY("restorer", "pop %eax; mov $119, %eax; int $0x80");
#endif
#endif

#ifndef CLOBBERED
#define CLOBBERED
#endif

static inline __attribute__((always_inline)) word call(word number, word a, word b, word c, word d) {
  ARGUMENTS;
  register word result __asm__(RESULT);
  __asm__ volatile(CALL : "=r"(result) : "r"(n), "r"(r0), "r"(r1), "r"(r2), "r"(r3) : CLOBBERED "memory");
  return result;
}

// The linker wants the routines that .ARM.exidx names, though nothing throws.
void __aeabi_unwind_cpp_pr0(void) {}
void __aeabi_unwind_cpp_pr1(void) {}
void restorer(void);

static word top;
static volatile word sink;

FUNCTION void put(word start, word length) { call(WRITE, 1, start, length, 0); }

FUNCTION void handler(void) {
  word registers[3];
  __asm__ volatile(CAPTURE : "=&r"(registers[0]), "=&r"(registers[1]), "=&r"(registers[2]));
  put((word)registers, sizeof registers);
  put(registers[1], top - registers[1]);
  call(EXIT, 0, 0, 0, 0);
}

FUNCTION void leaf(void) { call(KILL, call(GETPID, 0, 0, 0, 0), 10, 0, 0); }

FUNCTION void recursive(word depth) {
  volatile char large[3000];
  large[depth] = 1;
  depth ? recursive(depth - 1) : leaf();
  sink = large[depth];
}

FUNCTION void resized(word length) {
  volatile char varying[length];
  varying[0] = 2;
  recursive(varying[0]);
  sink = varying[0];
}

FUNCTION void outer(void) {
  enum { SA_SIGINFO = 4, SA_RESTORER = 0x4000000 };
  static word action[5] = {(word)handler, SA_RESTORER | SIGINFO * SA_SIGINFO, (word)restorer};
  top = (word)__builtin_frame_address(0) + 128;
  call(RT_SIGACTION, 10, (word)action, 0, 8);
  resized(sink + 100);
  sink = 0;
}
