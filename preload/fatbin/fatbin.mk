# Finding PTX. Only the ktune program calls this code, so only it takes in the decompressors.

FATBIN_OBJECTS := $(call objects,preload/fatbin/*.c)
STATIC_LIBRARIES += -l:liblz4.a -l:libzstd.a

$(PROGRAM): $(FATBIN_OBJECTS)
