/* Quantities for people to read, to three significant digits. NAN gives "-". */
#pragma once

#define UNITS_TEXT 32

/* Each fills text, and returns it. */
const char *units_number(char text[UNITS_TEXT], double value); /* four digits, and no exponent */
const char *units_money(char text[UNITS_TEXT], double value);
const char *units_energy(char text[UNITS_TEXT], double joules);
const char *units_power(char text[UNITS_TEXT], double watts);
const char *units_bytes(char text[UNITS_TEXT], double bytes);
const char *units_duration(char text[UNITS_TEXT], double seconds);
const char *units_percent(char text[UNITS_TEXT], double percent);
