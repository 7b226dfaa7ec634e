/* Turns one raw reading into kPa. docs/c-tutorial.md shows how to make sensor.h. */
#include <stdio.h>

#include "sensor.h"

int main(void)
{
    float inputs[SENSOR_INPUTS], outputs[SENSOR_OUTPUTS];

    inputs[SENSOR_IN_COUNTS] = 1707;
    inputs[SENSOR_IN_TEMPERATURE] = 60.0f;
    inputs[SENSOR_IN_SUPPLY] = 3.3f;
    inputs[SENSOR_IN_MEMBRANE] = SENSOR_MEMBRANE_STEEL;
    if (!sensor_in_range(inputs)) return 1;
    sensor_predict(inputs, outputs);

    printf("%.0f kPa\n", (double)outputs[SENSOR_OUT_PRESSURE]);
    return 0;
}
