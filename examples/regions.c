/*
 * cc regions.c -ljobwatt -o regions
 * jobwatt run -- ./regions
 */
#include <jobwatt.h>
#include <stdio.h>

#define POINTS 100000

static double heat[POINTS];

int main(void)
{
    jobwatt_begin("setup");
    for (int i = 0; i < POINTS; i++)
        heat[i] = i % 2;
    jobwatt_end("setup");

    jobwatt_begin("solve");
    for (int step = 0; step < 100; step++) {
        jobwatt_begin("step");
        for (int i = 1; i < POINTS - 1; i++)
            heat[i] = (heat[i - 1] + heat[i] + heat[i + 1]) / 3;
        jobwatt_end("step");
    }
    jobwatt_end("solve");

    printf("%.2f\n", heat[POINTS / 2]);
    return 0;
}
