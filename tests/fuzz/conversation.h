/* A small cluster goes through its whole repertoire, the same way on every run, while a fuzzer
 * tampers with one decoder's input behind the seal. So ids, stamps and handles are valid wherever
 * the fuzzer leaves them alone, and the run goes on to show what a bad message does later.
 *
 * An input is a message's number (a varint), a byte, and what to put in that message's place. The
 * byte says how many of the messages after it are each preceded by a damaged copy. */
#ifndef TESTS_FUZZ_CONVERSATION_H
#define TESTS_FUZZ_CONVERSATION_H

#include "base/util.h"

/* The target calls it in place of the decoder, which `decode` then runs. */
void conversation_intercept(struct bytes message, void (*decode)(void *context, struct bytes),
                            void *context);

/* Declares the linker's two names for a wrapped function. */
#define WRAP(function)                                                                             \
    __typeof__(function) real_##function __asm__("__real_" #function);                             \
    __typeof__(function) wrapped_##function __asm__("__wrap_" #function)

#endif
