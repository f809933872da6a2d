/* The twin of the PTX in preload/library/profile/event_timer.c. */

extern "C" __global__ void ktune_profile_pause(long long cycles)
{
    sim_spend(cycles / 2);
}
