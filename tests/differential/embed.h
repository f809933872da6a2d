/* Puts a text file into the program, which then runs from any folder and on any machine. */
#ifndef KTUNE_DIFFERENTIAL_EMBED_H
#define KTUNE_DIFFERENTIAL_EMBED_H

#define EMBED_TEXT(name, path)                                                                     \
    __asm__(".pushsection .rodata\n" #name ": .incbin \"" path "\"\n.byte 0\n.popsection\n");      \
    extern const char(name)[] __attribute__((visibility("hidden")))

#endif
