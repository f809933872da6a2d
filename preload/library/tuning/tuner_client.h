/* The library's side of a request to the tuner. */
#ifndef KTUNE_LIBRARY_TUNING_TUNER_CLIENT_H
#define KTUNE_LIBRARY_TUNING_TUNER_CLIENT_H

#include "preload/capture/request.h"
#include "preload/library/tuning/idle_tuners.h"
#include "preload/library/tuning/take_capture.h"

/* A whole tuning that the thread waits for. The decision stays empty where the driver refused the
 * real launch. */
void tuner_client_tune(struct undecided_launch *undecided, json_object *neighbours,
                       struct decision *decision);

/* The longest that one decision of this rule may be waited for. */
double tuner_client_patience_ms(const struct rule *rule);

/* The rest are its steps. This fails where no tuner can start. */
int tuner_client_check(const struct loaded_kernel *loaded, struct error *error);

/* The caller clears the request's packages. */
void tuner_client_describe(struct request *request, const struct rule *rule,
                           const struct live_capture *live);

/* The descriptors keep the snapshot's memory. They need closing after a failure too. */
int tuner_client_export(const struct snapshot *snapshot, struct message *request,
                        struct error *error);
void tuner_client_close_pieces(struct message *request);

/* Finds or starts a tuner for the GPU that is named. After a success the caller stops that, or
 * leaves it to the idle ones. */
int tuner_client_send(struct tuner *tuner, const struct message *request, double deadline,
                      struct error *error);
int tuner_client_receive(const struct tuner *tuner, double deadline, struct decision *decision,
                         struct error *error);

#endif
