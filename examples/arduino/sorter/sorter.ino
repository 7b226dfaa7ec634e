// Names the fruit in front of a colour sensor. docs/c-tutorial.md shows how to make fruit.h.
#include "fruit.h"

void setup()
{
    Serial.begin(9600);
}

void loop()
{
    float inputs[FRUIT_INPUTS];
    inputs[FRUIT_IN_RED] = analogRead(A0);
    inputs[FRUIT_IN_GREEN] = analogRead(A1);
    inputs[FRUIT_IN_BLUE] = analogRead(A2);
    inputs[FRUIT_IN_LIGHT] = analogRead(A3);

    if (fruit_in_range(inputs)) {
        Serial.println(fruit_label(fruit_classify(inputs)));
    } else {
        Serial.println("nothing that I know");
    }
    delay(500);
}
