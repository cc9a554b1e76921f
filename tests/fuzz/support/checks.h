/* What must hold of any output, whatever the input. */
#pragma once

/* It is UTF-8, and has nothing that a terminal would obey. */
void check_text(const char *text);

/* It is strict JSON, every number is finite, and no energy or time is negative. */
void check_json(const char *text);

/* Seeds have "<x>" in their names, which must never become an element. */
void check_html(const char *text);
