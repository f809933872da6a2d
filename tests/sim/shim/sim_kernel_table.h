/* Describes a kernel to the driver, from nothing but its address. compile-kernels writes the calls.
 */
#ifndef KTUNE_SIM_SHIM_KERNEL_TABLE_H
#define KTUNE_SIM_SHIM_KERNEL_TABLE_H

template <typename... Parameter> struct sim_layout {
    sim_parameter at[sizeof...(Parameter) + 1] = {};

    constexpr sim_layout()
    {
        const unsigned sizes[] = {sizeof(Parameter)..., 0},
                       alignments[] = {alignof(Parameter)..., 1};
        for (unsigned i = 0, end = 0; i < sizeof...(Parameter); i++) {
            at[i] = {(end + alignments[i] - 1) / alignments[i] * alignments[i], sizes[i]};
            end = at[i].offset + at[i].size;
        }
    }
};

template <auto kernel, typename... Parameter> struct sim_caller {
    static constexpr sim_layout<Parameter...> layout{};

    template <unsigned... index> static void invoke(const char *arguments)
    {
        kernel(*(Parameter *)(arguments + layout.at[index].offset)...);
    }
};

template <auto kernel, typename... Parameter>
constexpr sim_kernel sim_describe_with(void (*)(Parameter...), const char *name,
                                       unsigned max_threads, unsigned static_shared)
{
    using caller = sim_caller<kernel, Parameter...>;
    constexpr unsigned count = sizeof...(Parameter);
    return {name,
            caller::template invoke<__integer_pack(count)...>,
            caller::layout.at,
            count,
            max_threads,
            static_shared};
}

template <auto kernel>
constexpr sim_kernel sim_describe(const char *name, unsigned max_threads, unsigned static_shared)
{
    return sim_describe_with<kernel>(kernel, name, max_threads, static_shared);
}

/* Instantiates what a name expression names, and notes its symbol in a section for NVRTC. */
template <int index, auto address> __attribute__((used)) void sim_note_name()
{
    asm(".pushsection .names, \"\"\n.asciz \"%c0 %p1\"\n.popsection" ::"i"(index), "i"(address));
}

#endif
