/* operation.h - what it takes to run a system: its prices, its power and its failures, as the
 * `cost.*`, `power.*` and `failures.*` keys give them. All figures are for one chip. */
#ifndef PODSIM_HARDWARE_OPERATION_H
#define PODSIM_HARDWARE_OPERATION_H

#include <stdint.h>

enum pricing {
    PRICING_ON_DEMAND,
    PRICING_COMMITTED,
    PRICING_COMMITTED_3Y,
    PRICING_SPOT,
    PRICING_OWNED,
};

#define PRICING_NAMES "on-demand", "committed", "committed-3y", "spot", "owned"

#define PRICED_PORT_BPS 50e9 /* 400 Gb/s. The figures of parts grow in step with their rate */

struct prices {
    enum pricing pricing;
    double chip_hour, committed_chip_hour, committed_3y_chip_hour, spot_chip_hour;
    double purchase, lifetime_s, electricity_kwh;
    double switch_port, transceiver, cable; /* of the network, at PRICED_PORT_BPS */
    const char *currency;
    double exchange_rate;
};

/* Busy is the mean draw under a training load, not the thermal limit. */
struct draw {
    double idle_w, busy_w;
};

struct power {
    struct draw chip, host, network;
    double switch_port_w, transceiver_w; /* at PRICED_PORT_BPS */
    double pue;
    double carbon_g_per_kwh;
};

struct network_bill {
    double price, power_w;
};

struct failures {
    double mtbf_s; /* 0 if chips never fail */
    double repair_s, checkpoint_s, restart_s;
    uint32_t chips; /* that go down together; 0 for a node */
};

#endif
