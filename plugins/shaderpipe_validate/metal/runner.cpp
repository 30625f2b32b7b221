// Runs one dispatch of a kernel that was compiled against the stand-in library.
//
// Standard input has 32-bit words: the groups, the size of a group, and the number of buffers. Each buffer follows as
// its argument buffer, its slot, its length and its bytes. Standard output gets the buffers' bytes afterwards.

#define _XOPEN_SOURCE 700
#define _DEFAULT_SOURCE
#define _DARWIN_C_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>

extern "C" void stand_in_thread(const unsigned *groups, const unsigned *size, const unsigned *group, unsigned index);

namespace {

// Metal does not check bounds. The buffers lie far apart in this much address space, so a stray access does no harm.
const size_t SPACE = size_t(1) << 44;
const size_t STACK = 1 << 20;

struct Buffer { int set, slot; unsigned length; char *data; };
struct Thread { ucontext_t context; bool ended; };

unsigned groups[3], size[3], group[3], buffer_count, current;
Buffer *buffers;
Thread *threads;
ucontext_t scheduler;
char *unbound;

char *reserve(size_t length) {
    void *start = mmap(nullptr, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED) perror("mmap"), exit(2);
    return static_cast<char *>(start);
}

void take(void *into, size_t length) {
    if (fread(into, 1, length, stdin) != length) exit(2);
}

void run_thread() {
    stand_in_thread(groups, size, group, current);
    threads[current].ended = true;
}

// Each thread runs to its next barrier in turn.
void run_group(unsigned count, char *stacks) {
    for (unsigned at = 0; at < count; at++) {
        ucontext_t &context = threads[at].context;
        getcontext(&context);
        context.uc_stack.ss_sp = stacks + at * STACK;
        context.uc_stack.ss_size = STACK;
        context.uc_link = &scheduler;
        makecontext(&context, run_thread, 0);
        threads[at].ended = false;
    }
    for (bool waiting = true; waiting;) {
        waiting = false;
        for (current = 0; current < count; current++) {
            if (!threads[current].ended) swapcontext(&scheduler, &threads[current].context);
            waiting |= !threads[current].ended;
        }
    }
}

}  // namespace

extern "C" void stand_in_barrier() { swapcontext(&threads[current].context, &scheduler); }

extern "C" void *stand_in_buffer(int set, int slot) {
    for (unsigned at = 0; at < buffer_count; at++)
        if (buffers[at].set == set && buffers[at].slot == slot) return buffers[at].data;
    return unbound;
}

int main() {
    take(groups, sizeof groups), take(size, sizeof size), take(&buffer_count, 4);
    buffers = static_cast<Buffer *>(calloc(buffer_count + 1, sizeof(Buffer)));
    size_t share = SPACE / (buffer_count + 1) >> 16 << 16;
    unbound = reserve(SPACE) + share / 2;
    for (Buffer *buffer = buffers; buffer < buffers + buffer_count; buffer++) {
        take(buffer, 12);
        buffer->data = unbound + share * (buffer - buffers + 1);
        take(buffer->data, buffer->length);
    }
    unsigned count = size[0] * size[1] * size[2];
    threads = static_cast<Thread *>(calloc(count, sizeof(Thread)));
    char *stacks = reserve(count * STACK);
    for (group[2] = 0; group[2] < groups[2]; group[2]++)
        for (group[1] = 0; group[1] < groups[1]; group[1]++)
            for (group[0] = 0; group[0] < groups[0]; group[0]++) run_group(count, stacks);
    for (unsigned at = 0; at < buffer_count; at++) fwrite(buffers[at].data, 1, buffers[at].length, stdout);
}
