#include "tests/sim/scenarios/scenario.h"

const struct scenario *scenario_at(size_t index)
{
    static const struct scenario *const tables[] = {founding_scenarios};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        for (const struct scenario *scenario = tables[i]; scenario->name != NULL; scenario++)
            if (index-- == 0)
                return scenario;
    return NULL;
}
