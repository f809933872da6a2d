/* The functions that device code calls outside itself. */
#ifndef KTUNE_SIM_IMPORTS_H
#define KTUNE_SIM_IMPORTS_H

/* NULL for a name that neither the driver nor the C library has. */
void *sim_import(const char *name);

#endif
